//! The policy that `init` writes.

use super::Mode;
use crate::format::versions::Version;

const HEADER: &str = "\
# What `sugarpill gate` demands before a skill enters this collection.
# The gate reads this file from the base branch, so a pull request cannot weaken it.
";

const MIDDLE: &str = "
# Defaults for `sugarpill test`, `sugarpill new` and the workflows.
# study: {tasks: holdout/release, agent: {kind: claude-code, models: [claude-haiku-4-5]}, budget_usd: 20}

# What a receipt must meet, besides admitting the skill. Uncomment what else you demand.
require:
";

/// Each line of `require:` with its comment, and whether a strict policy demands it.
const DEMANDS: [(&str, &str, bool); 16] = [
    ("minimum_effect: [5 points, 5%]", "the least that a study may register, in each unit", true),
    ("tasks: 8", "at least; without this, 6", true),
    ("alpha: 0.05", "at most", true),
    ("accuracy_margin: 10 points", "at most", true),
    ("attempts: 3", "at most, since the skill's last admission", true),
    ("sandbox: true", "every run was confined", true),
    ("registration_first: true", "merged before its runs", true),
    ("suites: on-base", "or a list, such as [holdout/release]", true),
    ("metrics: on-base", "or a list, such as [{metric: pass, direction: increase}]", true),
    ("commands: on-base", "or a list of a `command` agent's lines", true),
    ("terms: []", "any of trigger, background, exclude, among, replies", true),
    ("agents: [claude-code]", "one of these", false),
    ("models: [claude-haiku-4-5]", "all of these", false),
    ("endpoints: []", "hosts allowed besides the agent's own", false),
    ("unit: task", "the verdict speaks of tasks like the registered ones", false),
    ("clean_tasks: true", "no result on a task could have shaped the skill", false),
];

/// The text of a new policy. A `mode` is for a collection that has skills already, and `excluded`
/// are the globs of its test fixtures.
pub fn template(strict: bool, mode: Option<Mode>, excluded: &[String]) -> String {
    let line = |indent: &str, is_set: bool, setting: &str, comment: &str| {
        let setting = format!("{indent}{}{setting}", if is_set { "" } else { "# " });
        format!("{setting:<35} # {comment}\n")
    };
    let globs: Vec<_> =
        excluded.iter().map(|glob| serde_json::json!(format!("!{glob}")).to_string()).collect();
    let skills = match globs.is_empty() {
        true => line(
            "",
            false,
            "skills: [\"plugins/*/skills/*\"]",
            "without it, every skill in the repository",
        ),
        false => line(
            "",
            true,
            &format!("skills: [{}]", globs.join(", ")),
            "every skill but the test fixtures",
        ),
    };
    let setting = format!("mode: {}", mode.unwrap_or_default());
    let mut text = format!("{HEADER}version: {}\n", Version::CURRENT);
    text += &line("", mode.is_some(), &setting, "advise, new or all: which changes need a receipt");
    text += &skills;
    let comment = "of an admitted file's words may change with no new study";
    text += &line("", mode.is_some(), "minor_edits: 2%", comment);
    let comment = "a new receipt's runs must be signed by one of these";
    text += &line("", false, "runners: [\"ssh-ed25519 AAAA...\"]", comment);
    text += MIDDLE;
    for (setting, comment, is_strict) in DEMANDS {
        text += &line("  ", strict && is_strict, setting, comment);
    }
    text
}
