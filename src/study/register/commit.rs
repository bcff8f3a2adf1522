//! The registration commit: what is in it, and putting the same bytes in the working tree.

use std::path::Path;

use super::Draft;
use super::locking::Locked;
use crate::base::files::{self, Entry, Tree};
use crate::base::git::Repo;
use crate::base::text;
use crate::error::{Error, Result};
use crate::format::collection::{
    HOLDOUT, LOGS, PLACEBOS, POLICY, PREREGISTRATIONS, SKILLS, guards_of,
};
use crate::format::skill::ignored;
use crate::format::skill::stored::stored;
use crate::history::gated_skills::Scope;
use crate::runner::redact;

/// Commits a locked study, then writes the same files to the working tree.
/// The commit goes first, so that a failure to commit leaves nothing written.
pub fn commit(repo: &Repo, draft: &Draft, locked: &Locked) -> Result<Option<git2::Oid>> {
    let (collection, study) = (&draft.collection, &draft.study);
    refuse_lfs(repo, draft)?;
    let mut files = Tree::default();
    let mut replaced = vec![study.copies_folder(), study.placebos_folder()];
    files.insert(study.claim_file(), Entry::file(&draft.claim.bytes));
    files.insert(study.lock_file(), Entry::file(&locked.text));
    for folder in locked.lock.folders().filter(|folder| !folder.withheld) {
        files.graft(&folder.path, &stored(&locked.folders[&folder.path]));
    }
    if let Some(suite) = &draft.suite_path {
        files.graft(suite, &draft.suite.files);
        replaced.push(suite.clone());
    }
    // An open licence allows the copy only together with its notice.
    if collection.path(study.notice_file()).is_file() {
        files.insert(
            study.notice_file(),
            Entry::file(files::read(&collection.path(study.notice_file()))?),
        );
    }
    add_candidate(repo, draft, &mut files, &mut replaced)?;
    let supporting = supporting_files(repo, draft)?;
    supporting.iter().for_each(|(name, entry)| files.insert(name, entry.clone()));

    refuse_secrets(draft, &files)?;
    let message = format!("Register the study {study}\n\n{}", text::one_line(&draft.terms.claim));
    let entries = files.iter().map(|(name, entry)| repo.stage(name, entry));
    let entries = entries.collect::<Result<Vec<_>>>()?;
    let generated = [study.lock_file(), study.copies_folder(), study.placebos_folder()];
    let is_users = |name: &str| !generated.iter().any(|own| Path::new(name).starts_with(own));
    let commit = repo.commit_staged(&entries, &replaced, is_users, &message)?;

    if let Some(suite) = draft
        .suite_path
        .as_ref()
        .map(|suite| collection.path(suite))
        .filter(|suite| !suite.exists())
    {
        draft.suite.files.replace(&suite)?;
    }
    for (name, entry) in supporting.iter().filter(|(name, _)| !collection.path(name).exists()) {
        files::write_atomically(&collection.path(name), &entry.bytes)?;
    }
    for folder in [study.copies_folder(), study.placebos_folder()] {
        match files.below(&folder) {
            nothing if nothing.is_empty() => files::remove_folder(&collection.path(&folder))?,
            kept => kept.replace(&collection.path(&folder))?,
        }
    }
    files::write_atomically(&collection.path(study.lock_file()), &locked.text)?;
    Ok(commit)
}

/// Refuses to publish one of the user's keys. Only the claim is also searched for the shapes of keys,
/// since a skill or a task may need a made-up one.
fn refuse_secrets(draft: &Draft, files: &Tree) -> Result<()> {
    let help = "take it out, since this file is published. An agent gets a variable through `env`";
    let refuse = |what: &str, name: &str, line| {
        let fault = Error::new(format!("holds {what}")).at(draft.collection.path(name));
        Err(fault.line(line).help(help))
    };
    for (name, entry) in files.iter() {
        if let Some(leak) = redact::find_secret(&entry.bytes) {
            return refuse(&format!("the value of your `{}`", leak.variable), name, leak.line);
        }
    }
    match redact::line_with_a_key(&draft.claim.bytes) {
        Some(line) => refuse("what looks like a key", &draft.study.claim_file(), line),
        None => Ok(()),
    }
}

/// Refuses a skill with files in Git LFS: the gate would see only their pointers.
fn refuse_lfs(repo: &Repo, draft: &Draft) -> Result<()> {
    let Some(source) = draft.terms.skill.folder() else { return Ok(()) };
    let gated = match is_gated(repo, draft, source)? {
        true => repo.path_from_top(source),
        false => repo.path_from_top(&format!("{SKILLS}/{}", draft.skill.name())),
    };
    let above = gated.rsplit_once('/').map_or(".", |(above, _)| above);
    let is_in_lfs = |name: &&str| {
        let path = Path::new(&gated).join(name);
        repo.git.get_attr(&path, "filter", git2::AttrCheckFlags::default()) == Ok(Some("lfs"))
    };
    let names = draft.whole_skill.files().iter().map(|(name, _)| name);
    let pointers: Vec<&str> = names.filter(is_in_lfs).collect();
    if pointers.is_empty() {
        return Ok(());
    }
    let fault = Error::new(format!(
        "in {above}/, Git LFS would commit only a pointer to {}, so the gate could never admit this skill",
        pointers.join(", ")
    ));
    Err(draft.claim.blame(&["skill"], fault.help(format!(
        "add the line `* !filter` to {above}/.gitattributes, or take the rule out of the skill's own; \
         then run `git add --renormalize {above}`"
    ))))
}

/// Whether the gate would judge a skill at this path from the collection.
fn is_gated(repo: &Repo, draft: &Draft, path: &str) -> Result<bool> {
    let scope = Scope::new(draft.collection.policy()?, &[&repo.prefix]);
    let (is_file, path) = (draft.collection.path(path).is_file(), repo.path_from_top(path));
    let mut members = draft.plugin.iter().flat_map(|plugin| &plugin.members);
    let has_gated_skill = members.any(|member| scope.covers(&format!("{path}/{}", member.path)));
    Ok(if is_file { scope.takes_rules_file(&path) } else { scope.covers(&path) || has_gated_skill })
}

/// The policy and the git settings that protect the evidence, as far as HEAD lacks them.
fn supporting_files(repo: &Repo, draft: &Draft) -> Result<Tree> {
    let mut wanted: Vec<(String, &str)> = vec![(POLICY.to_owned(), "")];
    for folder in [PREREGISTRATIONS, PLACEBOS, HOLDOUT, LOGS] {
        wanted.extend(
            guards_of(folder).iter().map(|(name, content)| (format!("{folder}/{name}"), *content)),
        );
    }
    if let Some(suite) =
        draft.suite_path.as_ref().filter(|suite| !Path::new(suite).starts_with(HOLDOUT))
    {
        let (name, content) = guards_of(HOLDOUT)[0];
        wanted.push((format!("{suite}/{name}"), content));
    }
    let (head, mut missing) = (repo.head()?, Tree::default());
    for (name, usual) in wanted {
        if head.as_ref().map(|head| repo.entry(head, &name)).transpose()?.flatten().is_none() {
            let path = draft.collection.path(&name);
            missing.insert(
                name,
                if path.exists() { Entry::file(files::read(&path)?) } else { Entry::file(usual) },
            );
        }
    }
    Ok(missing)
}

/// Adds the skill where it lies, unless it is gated there: a registration must be mergeable
/// before its skill is admitted.
fn add_candidate(
    repo: &Repo,
    draft: &Draft,
    files: &mut Tree,
    replaced: &mut Vec<String>,
) -> Result<()> {
    let Some(folder) = draft.terms.skill.folder() else { return Ok(()) };
    let found = draft.collection.path_in_repository(folder)?;
    let Some(path) = found.strip_prefix(draft.collection.root()).ok().and_then(Path::to_str) else {
        return Ok(());
    };
    if is_gated(repo, draft, path)?
        || !files::stays_inside(path)
        || found.canonicalize().ok().as_ref() != Some(&found)
    {
        return Ok(());
    }
    if found.is_file() {
        files.insert(path, Entry::file(files::read(&found)?));
        return Ok(());
    }
    // A commit of ours holds no link that leaves its folder, and the study has its own copy.
    let Ok((candidate, _)) = ignored::read_folder(repo, &found) else { return Ok(()) };
    let committed = repo.head()?.map(|head| repo.folder(&head, path)).transpose()?.flatten();
    if committed.is_none_or(|committed| {
        committed.with_unix_line_ends().digest() != candidate.with_unix_line_ends().digest()
    }) {
        files.graft(path, &candidate);
        replaced.push(path.to_owned());
    }
    Ok(())
}
