//! What only the history shows of a study. Its receipt page records that, for shallow clones.

use std::collections::BTreeMap;

use crate::base::files;
use crate::error::{Error, Result};
use crate::format::collection::{Collection, RECEIPTS};
use crate::format::study::StudyName;

const WRITTEN: &str = "<!-- Written by `sugarpill report`";
const SOUND: &str = "<!-- Written by `sugarpill report` from the raw logs. -->";
const FAILS_VERIFY: &str =
    "<!-- Written by `sugarpill report`, for a study that fails `verify`. -->";
const FAILS_RECOUNT: &str =
    "<!-- Written by `sugarpill report`, for a study that fails at its true attempt number. -->";
const SKILL_CHANGED: &str = "<!-- Written by `sugarpill report`, for a skill that has changed. -->";
const MERGED_TASKS: &str = "<!-- Its tasks were merged before it. -->";
const REMOVED: &str = "<!-- Its skill was removed from the collection. -->";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Marks {
    pub fails_verify: bool,
    /// It passed at its lock's attempt number, and fails at its true one.
    pub fails_recount: bool,
    pub skill_changed: bool,
    pub has_merged_tasks: bool,
    pub is_removed: bool,
}

impl Marks {
    /// Those of each receipt page that `report` wrote, or that wears its badge as if it had.
    pub fn of_pages(collection: &Collection) -> Result<BTreeMap<StudyName, Self>> {
        let names = files::names_in(&collection.path_inside(RECEIPTS)?)?;
        let studies = names.iter().filter_map(|name| name.strip_suffix(".md")?.parse().ok());
        let read = |study: StudyName| {
            let path = collection.path(study.receipt_page());
            let bytes = path.is_file().then(|| files::read(&path).ok())??;
            let page = String::from_utf8_lossy(&bytes);
            is_ours(&page).then(|| (study, Self::parse(&page)))
        };
        Ok(studies.filter_map(read).collect())
    }

    /// Fails if a file of the user's lies where a study's page goes.
    pub fn check_page_is_ours(collection: &Collection, study: &StudyName) -> Result<()> {
        let path = collection.path(study.receipt_page());
        if !path.is_file()
            || path.is_symlink()
            || is_ours(&String::from_utf8_lossy(&files::read(&path)?))
        {
            return Ok(());
        }
        Err(Error::new(format!(
            "is not sugarpill's, and the receipt of `{study}` would replace it"
        ))
        .at(path)
        .help("move or rename it, then repeat the command"))
    }

    fn parse(page: &str) -> Self {
        let has = |mark| page.lines().take_while(|line| !line.is_empty()).any(|line| line == mark);
        Self {
            fails_verify: has(FAILS_VERIFY),
            fails_recount: has(FAILS_RECOUNT),
            skill_changed: has(SKILL_CHANGED),
            has_merged_tasks: has(MERGED_TASKS),
            is_removed: has(REMOVED),
        }
    }

    /// The comments with which the page starts.
    pub fn header(self) -> String {
        let is_sound = !(self.fails_verify || self.fails_recount || self.skill_changed);
        let lines = [
            (is_sound, SOUND),
            (self.fails_verify, FAILS_VERIFY),
            (self.fails_recount, FAILS_RECOUNT),
            (self.skill_changed, SKILL_CHANGED),
            (self.has_merged_tasks, MERGED_TASKS),
            (self.is_removed, REMOVED),
        ];
        let set: Vec<&str> = lines.iter().filter(|(is_set, _)| *is_set).map(|it| it.1).collect();
        set.join("\n")
    }
}

fn is_ours(page: &str) -> bool {
    page.starts_with(WRITTEN) || page.contains("![sugarpill:")
}
