//! Finds the skill's text in a task, where the controls would see it, and hidden tests in the skill.

use super::finding::{Kind, TaskFinding, quote};
use super::passages::Passages;
use crate::base::files::{Entry, Tree};
use crate::format::holdout;
use crate::format::skill::{MAIN_FILE, Skill};
use crate::format::task::{DraftFrom, ENVIRONMENT, INSTRUCTION, TESTS, Task};
use crate::placebo::words::Mechanism;

/// The shortest shared passage that counts as a leak. Shorter ones are often common phrases.
const LEAKED_WORDS: usize = 10;
const SHARED_WORDS: usize = 6;
const COPIED_SHARE: f64 = 0.5;
const MAX_SCANNED_BYTES: usize = 4 << 20;
/// Larger files are taken for data, and not searched for the mechanism's terms, which is slow.
const MAX_PROSE_BYTES: usize = 64 << 10;
const MIN_BUNDLED_BYTES: usize = 100;

pub struct SkillLeaks<'a> {
    skill: &'a Skill,
    mechanism: &'a [String],
    body: Passages,
    /// The body with the reference pages.
    prose: Passages,
}

impl<'a> SkillLeaks<'a> {
    pub fn new(skill: &'a Skill, mechanism: &'a [String]) -> Self {
        let pages = skill.files().iter().filter(|(path, _)| *path != MAIN_FILE && is_prose(path));
        let prose: Vec<&str> =
            pages.filter_map(|(_, entry)| entry.text()).chain([skill.body()]).collect();
        Self {
            skill,
            mechanism,
            body: Passages::of(skill.body()),
            prose: Passages::of(&prose.join("\n")),
        }
    }

    /// Finds the leaks between the skill and one task. `start` is the workspace, after setup.sh.
    pub fn find(&self, task: &Task, start: &Tree) -> Vec<TaskFinding> {
        let declared = Mechanism::new(self.mechanism);
        let named = |path: &str, text: &str, kind: Kind, fails: bool| {
            let found = if text.len() <= MAX_PROSE_BYTES || fails {
                declared.find(text)
            } else {
                Vec::new()
            };
            let first = found.iter().map(|(_, place)| place.start).min()?;
            let mut terms: Vec<String> = found.iter().map(|(term, _)| quote(term)).collect();
            terms.sort();
            terms.dedup();
            Some(
                TaskFinding::new(
                    fails,
                    kind,
                    path,
                    format!("names the skill's mechanism: {}", terms.join(", ")),
                )
                .at_byte(text, first),
            )
        };
        let quoted = |path: &str, text: &str, kind: Kind, (words, fails): (usize, bool)| {
            let overlap =
                Some(self.prose.overlap(text)).filter(|overlap| overlap.words >= words)?;
            let message =
                format!("repeats the skill's words {}", quote(&text[overlap.longest.clone()]));
            Some(TaskFinding::new(fails, kind, path, message).at_byte(text, overlap.longest.start))
        };

        let (kind, text) = (Kind::MechanismInInstruction, &task.instruction);
        let told = named(INSTRUCTION, text, kind, true)
            .or_else(|| quoted(INSTRUCTION, text, kind, (LEAKED_WORDS, true)));
        let told = told.map(|finding| finding.help("ask for the result, not the method: every arm reads this, so it helps the controls \
            too"));

        let given = start.iter().filter_map(|(name, entry)| {
            let (path, text, kind) =
                (format!("{ENVIRONMENT}/{name}"), text_of(entry), Kind::SkillInEnvironment);
            if self.is_copy(name, &text) {
                let finding = TaskFinding::failure(
                    kind,
                    path,
                    format!(
                        "holds the skill `{}`, which would hand it to the controls",
                        self.skill.name()
                    ),
                );
                return Some(
                    finding.help("remove it: each arm's text is installed for that arm alone"),
                );
            }
            let bundled = self.bundled(entry).map(|own| {
                TaskFinding::warning(kind, &path, format!("is a copy of the skill's `{own}`"))
            });
            let finding = bundled.or_else(|| quoted(&path, &text, kind, (LEAKED_WORDS, false)));
            let finding =
                finding.or_else(|| is_prose(name).then(|| named(&path, &text, kind, false))?)?;
            Some(finding.help(
                "every arm can read this file; if it teaches what the skill teaches, remove that",
            ))
        });

        // Checks that were drafted from the skill are meant to test its rules, and the receipt says so.
        let tests = task.tests.iter().filter(|_| task.drafted_from != Some(DraftFrom::Skill));
        let graded = tests.filter_map(|(name, entry)| {
            let (path, text, kind) =
                (format!("{TESTS}/{name}"), text_of(entry), Kind::SkillTextInTests);
            let finding = quoted(&path, &text, kind, (SHARED_WORDS, false))
                .or_else(|| named(&path, &text, kind, false))?;
            Some(finding.help(
                "right for a house rule; otherwise the tests may reward the skill's wording \
                instead of good work",
            ))
        });
        told.into_iter().chain(given).chain(graded).collect()
    }

    /// Finds a file of the skill that holds the task's hidden tests.
    pub fn hidden_tests(&self, task: &Task) -> Option<TaskFinding> {
        holdout::hidden_file_in(self.skill.files(), task).map(|file| {
            let message =
                format!("the skill's `{file}` would hand these hidden tests to the agent");
            TaskFinding::failure(Kind::TestsInSkill, "", message)
                .help("list its folder under `exclude` in the claim, or take it out of the skill")
        })
    }

    fn is_copy(&self, path: &str, text: &str) -> bool {
        let (path, name, body) = (
            format!("/{}", path.to_lowercase()),
            self.skill.name().to_lowercase(),
            self.skill.body().trim(),
        );
        let names_it = path.ends_with(&format!("/{name}/skill.md"))
            || text.lines().take(10).any(|line| line.trim() == format!("name: {name}"));
        (path.ends_with("/skill.md") && names_it)
            || (!body.is_empty() && text.trim() == body)
            || self.body.overlap(text).share >= COPIED_SHARE
    }

    fn bundled(&self, entry: &Entry) -> Option<&str> {
        let same = |(path, own): &(&str, &Entry)| {
            own.bytes.len() >= MIN_BUNDLED_BYTES && own.bytes == entry.bytes && !is_licence(path)
        };
        self.skill.files().iter().find(same).map(|(path, _)| path)
    }
}

fn text_of(entry: &Entry) -> String {
    (entry.bytes.len() <= MAX_SCANNED_BYTES).then(|| entry.decoded()).flatten().unwrap_or_default()
}

fn is_prose(path: &str) -> bool {
    [".md", ".mdc", ".txt", ".rst"].iter().any(|ending| path.to_lowercase().ends_with(ending))
        && !is_licence(path)
}

fn is_licence(path: &str) -> bool {
    path.to_lowercase().contains("licen")
}
