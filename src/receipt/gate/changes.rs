//! What a change does to the gated skills.

use std::collections::BTreeSet;

use super::{Review, plugins};
use crate::base::files::Tree;
use crate::base::text::keywords;
use crate::error::Result;
use crate::format::skill::Skill;
use crate::format::skill::likeness::Wording;
use crate::history::gated_skills::{GatedSkill, GatedSkills, UngatedPart, is_within};
use crate::receipt::verify::{Finding, Promise};

keywords! {
    /// What a change does to one skill.
    pub enum ChangeKind {
        Added = "added",
        /// Over half of it gives way to other text.
        Replaced = "replaced",
        /// It may have moved too.
        Changed = "changed",
        /// Only its place differs, and perhaps a `name:` that follows the folder.
        Moved = "moved",
    }
}

/// One version of one skill that the base does not have.
pub struct Change {
    pub now: GatedSkill,
    /// The base's version: at the same path, or where it was moved from.
    pub before: Option<GatedSkill>,
    pub kind: ChangeKind,
    pub is_committed: bool,
    /// The base changed it too, so the merge has other bytes than HEAD, or a conflict.
    pub diverged: bool,
    pub has_conflict: bool,
    /// If it is a plugin or a list that was studied as one, the paths of its skills.
    pub members: Option<Vec<String>>,
}

impl Change {
    /// A change that counts as an addition until it is classified.
    pub(super) fn new(now: GatedSkill, before: Option<GatedSkill>, is_committed: bool) -> Self {
        let kind = ChangeKind::Added;
        Self {
            now,
            before,
            kind,
            is_committed,
            diverged: false,
            has_conflict: false,
            members: None,
        }
    }

    /// Whether it changes no more than the skill's place, version, licence and evals.
    pub(super) fn is_upkeep(&self) -> bool {
        let versions = self.before.as_ref().and_then(GatedSkill::whole).zip(self.now.whole());
        versions.is_some_and(|(old, new)| {
            new.before_rename(self.now.folder_name(), old).is_upkeep_of(old)
        })
    }
}

impl Review<'_> {
    /// The skills that merging HEAD would add or change, and those that the working tree does. Also
    /// the ungated parts that the merge would add or change.
    pub(super) fn changes(
        &self,
        faults: &mut Vec<Finding>,
        warnings: &mut Vec<Finding>,
    ) -> Result<(Vec<Change>, Vec<UngatedPart>)> {
        let (repo, graph) = (self.repo, &self.history.graph);
        let in_tree = |top| GatedSkills::in_commit(repo, self.scope, top);
        let (merged_tree, conflicts) = self.base.merge(repo, self.history)?;
        let head_tree = graph[self.history.head.unwrap_or(self.base.tip)].top;
        let (tip, merged) = (in_tree(graph[self.base.tip].top)?, in_tree(merged_tree)?);
        let own = (head_tree != merged_tree).then(|| in_tree(head_tree)).transpose()?;
        let (head, disk) =
            (own.as_ref().unwrap_or(&merged), GatedSkills::on_disk(repo, self.scope)?);
        self.check_coverage(&tip, &merged, faults, warnings)?;
        let conflict = |path: &String| {
            let warning = "this conflicts with the base, so the gate judged this branch's version";
            Promise::Receipt
                .finding(warning)
                .at(repo.path_from_collection(path))
                .help("merge the base into this branch")
        };
        warnings.extend(conflicts.iter().map(conflict));

        let mut committed = differing(&merged, &tip, true)?;
        for change in &mut committed {
            let path = &change.now.path;
            change.has_conflict = conflicts.iter().any(|file| is_within(file, path));
            change.diverged = change.has_conflict
                || (own.is_some()
                    && head.read(path)?.is_none_or(|it| it.digest != change.now.digest));
        }
        let mut uncommitted = Vec::new();
        for change in differing(&disk, head, false)? {
            let before = tip.read(&change.now.path)?;
            if self.would_commit(&change)
                && before.as_ref().is_none_or(|it| it.digest != change.now.digest)
            {
                uncommitted.push(Change { before, ..change });
            }
        }
        let is_gone = |path: &&str| !merged.has(path);
        self.classify(&mut committed, &tip, tip.paths().filter(is_gone))?;
        let is_gone = |path: &&str| !disk.has(path) && (head.has(path) || is_gone(path));
        self.classify(&mut uncommitted, &tip, tip.paths().filter(is_gone))?;
        committed.extend(uncommitted);

        let locks = self.plugin_locks()?;
        for mut change in plugins::differing(&locks, [&merged, &tip, &tip], true)? {
            change.has_conflict = conflicts.iter().any(|file| is_within(file, &change.now.path));
            committed.push(change);
        }
        committed.extend(plugins::differing(&locks, [&disk, head, &tip], false)?);
        Ok((committed, merged.parts_new_since(&tip)?))
    }

    /// Whether the working tree's version differs from HEAD's in anything that git would commit.
    fn would_commit(&self, change: &Change) -> bool {
        let Some(committed) = &change.before else { return true };
        let (Ok(now), Ok(committed)) = (&change.now.skill, &committed.skill) else {
            return change.now.skill.is_ok();
        };
        let is_litter = |file: &String| {
            committed.files().get(file).is_none()
                && self.repo.git.is_path_ignored(format!("{}/{file}", change.now.path)) == Ok(true)
        };
        !differing_files(now.files(), committed.files()).iter().all(is_litter)
    }

    /// Sets each change's kind. A skill that takes the place of a `removed` one, with mostly its
    /// text, is that skill moved.
    fn classify<'a>(
        &self,
        changes: &mut [Change],
        tip: &GatedSkills,
        removed: impl Iterator<Item = &'a str>,
    ) -> Result<()> {
        for change in changes.iter_mut() {
            let versions =
                change.before.as_ref().map(|before| wording(before).zip(wording(&change.now)));
            change.kind = match versions {
                None => ChangeKind::Added,

                Some(Some((old, new))) if !old.is_replaced_by(&new) => ChangeKind::Changed,
                Some(_) => ChangeKind::Replaced,
            };
        }
        let is_open =
            |change: &&mut Change| matches!(change.kind, ChangeKind::Added | ChangeKind::Replaced);
        if !changes.iter_mut().any(|change| is_open(&change)) {
            return Ok(());
        }
        let mut sources = Vec::new();
        for path in removed {
            sources.extend(tip.read(path)?.map(|old| (wording(&old), old)));
        }
        // The surest pairs are made first, so that a move of many skills compares few texts.
        let passes: [fn(&GatedSkill, &GatedSkill) -> bool; 3] = [
            |old, new| old.digest == new.digest,
            |old, new| old.folder_name() == new.folder_name(),
            |_, _| true,
        ];
        for could_be in passes {
            for change in changes.iter_mut().filter(is_open) {
                let (now, new) = (&change.now, std::cell::LazyCell::new(|| wording(&change.now)));
                let likeness =
                    |(old_wording, old): &(Option<Wording>, GatedSkill)| match could_be(old, now) {
                        true if is_same(old, now) => Some(2.0),
                        true => old_wording
                            .as_ref()
                            .zip(new.as_ref())
                            .and_then(|(old, new)| new.share_from(old)),
                        false => None,
                    };
                let scored = sources
                    .iter()
                    .enumerate()
                    .filter_map(|(index, source)| Some((index, likeness(source)?)));
                let Some((index, _)) = scored.max_by(|a, b| a.1.total_cmp(&b.1)) else { continue };
                let (_, old) = sources.swap_remove(index);
                change.kind =
                    if is_same(&old, now) { ChangeKind::Moved } else { ChangeKind::Changed };
                change.before = Some(old);
            }
        }
        Ok(())
    }
}

/// The skills of `new` that `old` does not have in the same version at the same path.
fn differing(new: &GatedSkills, old: &GatedSkills, is_committed: bool) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    for path in new.paths().filter(|path| !(old.has(path) && new.is_surely_same(old, path))) {
        let (Some(now), before) = (new.read(path)?, old.read(path)?) else { continue };
        if before.as_ref().is_none_or(|before| before.digest != now.digest) {
            changes.push(Change::new(now, before, is_committed));
        }
    }
    Ok(changes)
}

fn wording(gated: &GatedSkill) -> Option<Wording> {
    gated.skill.as_ref().ok().map(Wording::of)
}

/// Whether two skills differ in nothing but their place and a name that follows it.
fn is_same(old: &GatedSkill, new: &GatedSkill) -> bool {
    let is_renamed = |(old, whole): (_, &Skill)| {
        whole.before_rename(new.folder_name(), old).identity() == old.identity()
    };
    old.digest == new.digest || old.whole().zip(new.whole()).is_some_and(is_renamed)
}

/// The paths at which two skills differ in more than their line ends.
pub fn differing_files(one: &Tree, other: &Tree) -> Vec<String> {
    let [one, other] = [one, other].map(|files| files.with_unix_line_ends().file_digests());
    let paths: BTreeSet<_> = one.keys().chain(other.keys()).collect();
    paths.into_iter().filter(|path| one.get(*path) != other.get(*path)).cloned().collect()
}
