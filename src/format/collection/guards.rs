//! The git settings that keep evidence whole, and that leave the user's own files as ignored as they were.

use super::{Collection, LOGS, PLACEBOS, PREREGISTRATIONS};
use crate::base::files;
use crate::base::git::ignores::Ignores;
use crate::error::Result;
use crate::format::study::StudyName;

/// Keeps any git setting from altering a byte. The encoding is reset with `!`: Cargo and other
/// users of gitoxide refuse a repository that has `-` there.
const ATTRIBUTES: (&str, &str) = (
    ".gitattributes",
    "# Evidence is hashed, so git must store it as it is.\n* -text -filter -ident !working-tree-encoding\n",
);

/// Keeps any ignore file from dropping a file. It goes only where all files are sugarpill's.
const KEEP_ALL: (&str, &str) = (
    ".gitignore",
    "# Evidence is kept whatever other ignore files say.\n!*\n.sugarpill-draft-*\n.DS_Store\nThumbs.db\n__pycache__/\n",
);

/// Lets git look into the folders of `logs/`, where a study's own [`KEEP_ALL`] takes over.
const ONLY_STUDIES: &str = "# All here stays ignored, but for sugarpill's evidence.\n*\n!/*/\n!/.gitattributes\n!/.gitignore\n";

/// What an evidence folder carries, by name. The first is its `.gitattributes`.
pub fn guards_of(folder: &str) -> &'static [(&'static str, &'static str)] {
    let is_all_ours = [PREREGISTRATIONS, PLACEBOS].contains(&folder);
    if is_all_ours { &[ATTRIBUTES, KEEP_ALL] } else { &[ATTRIBUTES] }
}

impl Collection {
    /// Writes whichever guards an evidence folder lacks.
    pub fn guard(&self, folder: &str) -> Result<()> {
        guards_of(folder).iter().try_for_each(|guard| self.write_guard(folder, *guard))
    }

    /// Guards `logs/` or `pilots/`, which a project may use too, and the study's folder in it.
    pub fn guard_runs(&self, folder: &str, study: &StudyName) -> Result<()> {
        self.guard(folder)?;
        self.write_guard(&format!("{folder}/{study}"), KEEP_ALL)
    }

    fn write_guard(&self, folder: &str, (name, content): (&str, &str)) -> Result<()> {
        let path = self.path(folder).join(name);
        if path.exists() { Ok(()) } else { files::write_atomically(&path, content) }
    }

    /// Lets `git add` take a study's logs in a project that ignores `logs`, and nothing else there.
    /// Returns whether that took a line in the collection's own `.gitignore`.
    pub fn unignore_logs(&self, study: &StudyName) -> Result<bool> {
        let mut ignores = Ignores::of(self.repo()?);
        let is_ours_ignored = ignores.cover(&self.path(study.logs_folder()), true);
        if !is_ours_ignored || ignores.cover(self.root(), true) {
            return Ok(false);
        }
        let is_all_ignored = ignores.cover(&self.path(LOGS), true);
        // The inner rules go first, so that no crash leaves the project's logs in the open.
        let inner = self.path(LOGS).join(".gitignore");
        if !inner.exists() {
            files::write_atomically(&inner, ONLY_STUDIES)?;
        } else if !is_all_ignored {
            files::append_lines(&inner, &[format!("!/{study}/")])?;
        } else if files::read(&inner)? != ONLY_STUDIES.as_bytes() {
            files::append_lines(&inner, &Vec::from_iter(ONLY_STUDIES.lines()))?;
        }
        if is_all_ignored {
            let why = "# Of this folder, git takes only sugarpill's evidence.";
            files::append_lines(&self.path(".gitignore"), &[why, &format!("!/{LOGS}/")])?;
        }
        Ok(is_all_ignored)
    }
}
