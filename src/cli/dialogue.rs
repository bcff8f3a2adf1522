//! The terminal's side of `try`, `test` and `audit`: what they print, and what they ask.

use std::cell::RefCell;
use std::collections::HashSet;
use std::io::{IsTerminal, Write};
use std::time::Duration;

use serde_json::{Value, json};

use super::Format;
use super::verdict::Output;
use crate::base::files;
use crate::base::interrupt;
use crate::base::text::{count, one_line};
use crate::error::{Exit, Result, shown};
use crate::format::collection::Collection;
use crate::format::study::StudyName;
use crate::report::progress::Progress;
use crate::report::terminal::{self, CAUTION, paint};
use crate::report::{self, proposal, registration};
use crate::study::run::Observer;
use crate::study::sequence::{Ending, News, Question, User};

pub struct Dialogue {
    pub format: Format,
    /// Whether `--yes` has answered every question.
    pub yes: bool,
    /// The warnings so far, since the plan and the registration give the same ones.
    warned: RefCell<HashSet<String>>,
}

impl Dialogue {
    pub fn new(format: Format, yes: bool) -> Self {
        Self { format, yes, warned: RefCell::default() }
    }

    /// Prints text. Under `--format json` standard output holds one object, so it goes beside the progress.
    pub fn say(&self, text: impl AsRef<str>) {
        match self.format {
            Format::Text => terminal::print(text),
            Format::Json => terminal::note(text),
        }
    }

    fn warn(&self, warning: String) {
        if self.warned.borrow_mut().insert(warning.clone()) {
            terminal::warn(warning);
        }
    }

    /// Prints how a sequence ended. `about` is the JSON object of one that ended without a verdict.
    pub fn conclude(
        &self,
        collection: &Collection,
        study: &StudyName,
        ending: &Ending,
        mut about: Value,
    ) -> Result<Exit> {
        let (stopped, message, exit) = match ending {
            Ending::Decided(verdict) => {
                self.say("");
                Output { all: false, format: self.format }
                    .print_with_failures(collection, study, verdict)?;
                return Ok(verdict.exit());
            }
            Ending::TooFewTasks(generated) => {
                about["drafting"] = json!(generated);
                self.stopped(&format!(
                    "too few fair tasks could be drafted: {}",
                    generated.why_too_few()
                ));
                let next = "Nothing was registered. Repeat the command to draft more, perhaps with a \
                    stronger `--model`, or give `--tasks`.";
                ("too_few_tasks", next.into(), Exit::Incomplete)
            }
            Ending::TooWeak(found) => {
                about["too_weak"] = json!(found);
                self.stopped(&proposal::too_weak(found));
                let next = "Nothing was registered, and all that was paid for is kept. \
                    `--trials N` runs a study of that size all the same.";
                ("too_weak", next.into(), Exit::Incomplete)
            }
            Ending::NotRegistered => ("not_registered", String::new(), Exit::Failed),
            Ending::Declined(question) => {
                let state = match question {
                    Question::Prepare | Question::Pilot | Question::PilotAndStudy => {
                        "Nothing was registered or spent"
                    }
                    Question::Study => "Nothing was registered, and all that was paid for is kept",
                    Question::Resume => "No run was made",
                };
                (
                    "declined",
                    format!("{state}. To go on without being asked, repeat with `--yes`."),
                    Exit::Incomplete,
                )
            }
            Ending::Refused(reasons) => {
                about["reasons"] = json!(reasons);
                let lines = reasons.iter().map(|reason| terminal::wrap("  - ", &one_line(reason)));
                self.say(format!(
                    "{} the policy would refuse the result of {study}.\n{}",
                    paint(CAUTION, "Stopped:"),
                    lines.collect::<Vec<_>>().join("\n")
                ));
                let next = format!(
                    "Nothing was spent. Change the flags or {}; or, to run it all the same, use \
                     `sugarpill register {study}` and `sugarpill run {study}`.",
                    study.claim_file()
                );
                ("policy", next, Exit::Failed)
            }
            Ending::Ceiling(ceiling) => {
                about["ceiling"] = json!(ceiling);
                self.stopped(&report::pilot::ceiling(ceiling));
                let next = format!(
                    "Only the pilot was run. Repeat with harder tasks, or with a `--metric` that has room. \
                     To run this study all the same, `sugarpill register {study}` and then repeat."
                );
                ("ceiling", next, Exit::Incomplete)
            }
            Ending::AwaitsRunner => ("awaits_runner", String::new(), Exit::Incomplete),
            Ending::AwaitsMerge => {
                let next = "The policy wants a registration merged before its runs \
                    (`require.registration_first`). Merge it and fetch, then repeat the command.";
                ("awaits_merge", next.into(), Exit::Incomplete)
            }
        };
        if self.format == Format::Json {
            about["stopped"] = stopped.into();
            terminal::print_json(&about);
        }
        if !message.is_empty() {
            terminal::note(format!("\n{}", terminal::wrap("", &message)));
        }
        Ok(exit)
    }

    fn stopped(&self, why: &str) {
        let label = format!("{} ", paint(CAUTION, "Stopped:"));
        self.say(format!("\n{}", terminal::wrap(&label, &one_line(why))));
    }

    /// Asks a question of yes or no. Without input, the answer is no.
    pub fn confirms(&self, question: &str) -> bool {
        let is_yes = |answer: String| ["y", "yes"].contains(&answer.to_lowercase().as_str());
        self.yes || answer(&format!("\n{question} [y/N]")).is_some_and(is_yes)
    }
}

impl User for Dialogue {
    fn show(&self, news: News) {
        match news {
            News::Outlined { outline, collection, budget_usd } => {
                self.say(proposal::outline(outline, collection, budget_usd));
            }
            News::KeptDescription(kept) => self.warn(format!(
                "if these words tell the agent how to do the work, set `trigger` in the claim to \
                words that do not, since the placebos keep them as their description: \"{}\"",
                one_line(kept)
            )),
            News::Trying { skill, terms, cap_usd } => {
                note(&proposal::trying(skill, terms, cap_usd));
            }
            News::Imported(imported) => {
                proposal::imported(imported).iter().for_each(terminal::note)
            }
            News::Asking(what) => note(&format!("Asking the agent {what}.")),
            News::Draft(draft) => terminal::note(report::tasks::progress(draft)),
            News::Drafted(generated) if !generated.left_out.is_empty() => {
                note(&format!("It was not shown {}.", generated.left_out.join(", ")));
            }
            News::Drafted(_) => {}
            News::Replacing(tasks) => {
                note(&format!(
                    "Asking for {} in place of those that pass without the skill.",
                    count(tasks, "task")
                ));
            }
            News::Proposed { lock, collection, pilot_runs, spending } => {
                self.say(format!("\n{}", proposal::study(lock, collection, pilot_runs, spending)));
            }
            News::MayChange { claim } if !self.yes => {
                let file = files::from_home(shown(claim));
                note(&format!(
                    "Registering fixes the claim for good. To change it first, answer n and edit {file}"
                ));
            }
            News::MayChange { .. } => {}
            News::Planned { plan, pilot } => {
                self.say(format!("\n{}", report::pilot::forecast(plan, pilot)));
                plan.warnings.iter().cloned().for_each(|warning| self.warn(warning));
            }
            News::NoRoom(ceiling) => self.warn(report::pilot::ceiling(ceiling)),
            News::Registered(outcome) => {
                registration::warnings(outcome).into_iter().for_each(|warning| self.warn(warning));
                self.say(registration::render(outcome));
            }
            News::Resumed { lock, graded } => self.say(format!(
                "{} is registered, and has {graded} of at most {}.",
                lock.study,
                count(lock.planned_runs(), "run")
            )),
        }
    }

    fn agrees(&self, question: Question) -> bool {
        self.confirms(match question {
            Question::Prepare => "Go on?",
            Question::Pilot => "Run the pilot?",
            Question::Study => "Register this claim and run it?",
            Question::PilotAndStudy => "Run the pilot, then register this claim and run it?",
            Question::Resume => "Go on with it?",
        })
    }

    fn agrees_to_all(&self) -> bool {
        self.yes
    }

    fn progress(&self, study: Option<(&Collection, &StudyName)>) -> Box<dyn Observer> {
        Box::new(
            study
                .map(|(collection, study)| Progress::of_study(collection, study))
                .unwrap_or_default(),
        )
    }
}

/// Prints a sentence of progress that holds users' text.
fn note(sentence: &str) {
    terminal::note(terminal::wrap("", &one_line(sentence)));
}

/// One line of input, trimmed. `None` at the end of input, or after Ctrl-C.
fn answer(question: &str) -> Option<String> {
    let is_typed = std::io::stdin().is_terminal();
    let _ = write!(std::io::stderr(), "{question}{}", if is_typed { " " } else { "\n" });
    // Once a pilot has run, Ctrl-C only sets a flag, which a blocked read would never see.
    let reader = std::thread::spawn(|| std::io::stdin().lines().next());
    while !reader.is_finished() {
        if interrupt::requested() {
            return None;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    Some(reader.join().ok()??.ok()?.trim().to_owned())
}
