//! `sugarpill init`.

use std::path::PathBuf;

use crate::base::files::Digest;
use crate::base::text;
use crate::error::{Exit, Result, shown};
use crate::format::collection::{Collection, POLICY};
use crate::format::policy::Mode;
use crate::history::gated_skills::Adoption;
use crate::report::{publish, terminal};
use crate::study::scaffold::workflows::{self, Release};
use crate::study::scaffold::{self, InitOptions};

const AFTER_ADOPTION: &str = "
Next, so that a maintainer's comment can test a contributor's skill:
  1. On GitHub, make an environment `sugarpill` that only the default branch may use.
  2. Give it a runner's key, and your model's:
       ssh-keygen -t ed25519 -N '' -C ci -f ~/.ssh/sugarpill-ci
       gh secret set SUGARPILL_SIGNING_KEY --env sugarpill < ~/.ssh/sugarpill-ci
       gh secret set ANTHROPIC_API_KEY --env sugarpill
  3. Put the line of ~/.ssh/sugarpill-ci.pub under `runners` in sugarpill.yaml.
  4. Commit, and make the jobs `gate` and `regrade` required checks.";

#[derive(clap::Args)]
pub struct Args {
    /// The collection's folder: the top of a git repository, or any folder in one [default: the
    /// collection that you are in, or else this folder]
    dir: Option<PathBuf>,
    /// Write a policy that demands more than a receipt
    #[arg(long)]
    strict: bool,
    /// Adopt a repository that has skills already: `advise` only tells,
    /// `new` demands a receipt for new and admitted skills, and `all` for every change
    #[arg(long)]
    mode: Option<Mode>,
    /// The GitHub repository whose release the workflows install. Repeat the command to upgrade them
    #[arg(long, value_name = "OWNER/REPO@REF", requires = "checksum")]
    source: Option<Release>,
    /// The SHA-256 of that release's SHA256SUMS file, which its notes give
    #[arg(long, value_name = "SHA256", requires = "source")]
    checksum: Option<Digest>,
}

pub fn run(args: Args) -> Result<Exit> {
    // A collection in a folder beside this one is another's.
    let here = std::env::current_dir().unwrap_or_default();
    let is_near = |root: &PathBuf| here.starts_with(root) || root.starts_with(&here);
    let around = || {
        Collection::find().ok().map(|it| it.root().to_owned()).filter(is_near).unwrap_or(".".into())
    };
    let folder = args.dir.unwrap_or_else(around);
    let is_new = !folder.join(POLICY).exists();
    // The maintainers may have removed a workflow on purpose, and an upgrade must not bring it back.
    let only_pins = !is_new
        && args.source.is_some()
        && !workflows::present(&Collection::at(&folder)?)?.is_empty();
    let options =
        InitOptions { strict: args.strict, mode: args.mode, without_workflows: only_pins };
    let (collection, mut written) = scaffold::init(&folder, options)?;
    let pinned = match args.source.zip(args.checksum) {
        Some((source, checksum)) => workflows::pin(&collection, &source, checksum)?,
        None => Vec::new(),
    };
    for path in pinned.iter().filter(|path| !written.contains(path)) {
        terminal::print(format!("Updated {}", text::one_line(&shown(path).to_string_lossy())));
    }
    if written.is_empty() {
        if pinned.is_empty() {
            terminal::print("This is a collection already.");
        }
        warn_without_source(&collection)?;
        return Ok(Exit::Fine);
    }
    if is_new && args.mode.is_none() {
        written.extend(publish::write(&collection)?.into_iter().map(|change| change.path));
    }
    for path in written.iter().filter(|path| {
        !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".git"))
    }) {
        terminal::print(format!("Wrote {}", text::one_line(&shown(path).to_string_lossy())));
    }
    if let Some(gate) = workflows::foreign_gate(&collection)? {
        terminal::warn(format!(
            "{} works in another folder, so nothing gates this collection yet: \
             copy the workflows under other names, and set their `working-directory` to this folder",
            text::one_line(&shown(&gate).to_string_lossy())
        ));
    }
    warn_without_source(&collection)?;
    if is_new {
        tell_of_skills(&Adoption::of(collection.repo()?)?, args.mode);
    }
    Ok(Exit::Fine)
}

/// Says which skills the repository has already, and what to do next.
fn tell_of_skills(found: &Adoption, mode: Option<Mode>) {
    let skills = text::count(found.skills.len(), "skill");
    if mode.is_some() {
        terminal::print(format!("\nFound {skills}. Each stays untested until a study admits it."));
        for path in &found.fixtures {
            terminal::print(format!("Left out as a test fixture: {}", text::one_line(path)));
        }
        terminal::note(AFTER_ADOPTION);
    } else if found.skills.is_empty() {
        terminal::note(
            "\nNext: commit these, then start a study with `sugarpill new STUDY --skill PATH`.",
        );
    } else {
        terminal::note(format!(
            "\nFound {skills}, and under this policy any edit of one needs a study. To gate only new and \
             admitted skills, set `mode: new` in {POLICY}, as `sugarpill init --mode new` does."
        ));
    }
}

fn warn_without_source(collection: &Collection) -> Result<()> {
    if workflows::lack_source(collection)? {
        terminal::warn(workflows::NO_SOURCE);
    }
    Ok(())
}
