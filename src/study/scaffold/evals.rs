//! Evals of other tools, as the tasks of a claim.

use std::path::Path;

use super::Placed;
use crate::base::files::Tree;
use crate::error::{Error, IoContext, Result};
use crate::study::sequence::{News, User};
use crate::tasks::import;

/// The suite that evals make. `None` if none of them can be a task, as the user is told.
pub(super) fn suite_of(evals: &Path, user: Option<&dyn User>) -> Result<Option<Tree>> {
    let scratch = tempfile::tempdir().cannot("create", std::env::temp_dir())?;
    let imported = import::import(evals, scratch.path(), false)?;
    user.inspect(|user| user.show(News::Imported(&imported)));
    imported.kept().next().map(|_| Tree::read(scratch.path())).transpose()
}

pub(super) fn none_usable(evals: &Path) -> Error {
    Error::new("none of these evals can be a task")
        .at(evals)
        .help("`sugarpill tasks import` says why of each")
}

impl Placed {
    /// The skill's own evals as a suite, if it has any that can be tasks.
    pub fn own_evals(&self, user: &dyn User) -> Result<Option<Tree>> {
        if import::own_evals(&self.original).is_empty() {
            return Ok(None);
        }
        suite_of(&self.original, Some(user))
    }
}
