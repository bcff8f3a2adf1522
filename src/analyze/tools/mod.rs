//! A reader for each tool's own results.

pub mod harbor;
pub mod inspect;
pub mod plugin_eval;
pub mod promptfoo;
pub mod skill_creator;
pub mod skill_receipts;
pub mod waza;

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::base::text::keywords;
use crate::error::Error;

keywords! {
    /// What wrote the results. Where one folder holds several tools' results, the first is read.
    pub enum Tool {
        SkillCreator = "skill-creator",
        PluginEval = "claude plugin eval",
        Harbor = "Harbor",
        Inspect = "Inspect",
        Promptfoo = "promptfoo",
        Waza = "waza",
        SkillReceipts = "skill-receipts",
        Table = "table",
    }
}

impl Tool {
    /// The tool that wrote a JSON document, or a line of JSON Lines, told by its keys.
    pub fn of(document: &Value) -> Self {
        let has = |key: &str| document.get(key).is_some();
        if has("skillId") || has("taskId") && has("accepted") {
            Self::SkillReceipts
        } else if has("trial_name") || has("n_total_trials") {
            Self::Harbor
        } else if document["eval"].is_object() || inspect::is_listing(document) {
            Self::Inspect
        } else if waza::wrote(document) {
            Self::Waza
        } else if plugin_eval::wrote(document) {
            Self::PluginEval
        } else if promptfoo::wrote(document) {
            Self::Promptfoo
        } else if skill_creator::wrote(document) {
            Self::SkillCreator
        } else {
            Self::Table
        }
    }

    /// Says why summaries cannot be tested, and which of the tool's files hold its runs.
    pub fn only_summaries(self) -> Error {
        let files = match self {
            Self::SkillCreator => {
                "give the iteration's folder, with a `grading.json` in each `<eval>/with_skill` \
                 and `<eval>/without_skill`, or a `benchmark.json` that lists its `runs`"
            }
            Self::PluginEval => "give the `aggregate-result.json` whose cases have their `arms`",
            Self::Harbor => "give the job's folder, with a `result.json` in each trial's folder",
            Self::Inspect => "give the `.eval` logs, written without `--no-log-samples`",
            Self::Promptfoo => "give the whole file that `promptfoo eval -o out.json` writes",
            Self::Waza => "give the whole file that `waza run -o out.json` writes",
            Self::SkillReceipts | Self::Table => "give a table with a row for each run",
        };
        Error::new(
            "holds only summaries, which cannot be tested: a mean does not show how the arms \
             did on each task, and so not whether their difference is chance",
        )
        .help(files)
    }
}

/// Whether an error message tells of a failure of the API or the network, and not of the agent.
fn tells_of_outage(message: &str) -> bool {
    static OUTAGE: LazyLock<Regex> = LazyLock::new(|| {
        let words = [
            r"api\w*? ?error|rate.?limit|usage limit|overloaded|quota|credit balance",
            "connection|request timed out|service.?unavailable|internal.?server",
            "authentication|cancelled",
        ];
        Regex::new(&format!("(?i){}", words.join("|"))).expect("a valid pattern")
    });
    OUTAGE.is_match(message)
}
