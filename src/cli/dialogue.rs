//! The terminal's side of `test` and `audit`: what they print, and what they ask.

use std::cell::RefCell;
use std::collections::HashSet;
use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use serde_json::{Value, json};

use super::Format;
use crate::base::interrupt;
use crate::base::text::{count, one_line};
use crate::error::{Error, Exit, Result};
use crate::format::collection::Collection;
use crate::format::study::StudyName;
use crate::format::study::rule::Primary;
use crate::format::study::terms::STARTER_SUITE;
use crate::report::progress::Progress;
use crate::report::terminal::{self, CAUTION, paint};
use crate::report::{self, registration};
use crate::study::run::Observer;
use crate::study::sequence::{Ending, News, Question, User};
use crate::study::test::Missing;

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
    pub fn conclude(&self, study: &StudyName, ending: &Ending, mut about: Value) -> Exit {
        let (stopped, message, exit) = match ending {
            Ending::Decided(verdict) => {
                match self.format {
                    Format::Text => {
                        terminal::print(format!("\n{}", report::verdict::render(verdict)))
                    }
                    Format::Json => terminal::print_json(verdict),
                }
                return verdict.exit();
            }
            Ending::NotRegistered => ("not_registered", String::new(), Exit::Failed),
            Ending::Declined(question) => {
                let state = match question {
                    Question::Pilot | Question::PilotAndStudy => "Nothing was registered or spent",
                    Question::Study => "Nothing was registered, and any pilot is kept",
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
                let label = format!("{} ", paint(CAUTION, "Stopped:"));
                self.say(format!("\n{}", terminal::wrap(&label, &report::pilot::ceiling(ceiling))));
                let next = format!(
                    "Only the pilot was run. Repeat with harder tasks, or with a `--metric` that has room. \
                     To run this study all the same, `sugarpill register {study}` and then repeat."
                );
                ("ceiling", next, Exit::Incomplete)
            }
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
        exit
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
            News::Proposed { lock, pilot_runs, budget_usd } => {
                self.say(format!("\n{}", registration::proposal(lock, pilot_runs, budget_usd)));
            }
            News::KeptDescription(kept) => self.warn(format!(
                "the placebos keep this of the description: \"{}\". If that gives the method away, \
                they will work as well as the skill: set `trigger` or `mechanism` in the claim",
                one_line(kept)
            )),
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
            Question::Pilot => "Run the pilot?",
            Question::Study => "Register this claim and run it?",
            Question::PilotAndStudy => "Run the pilot, then register this claim and run it?",
            Question::Resume => "Go on with it?",
        })
    }

    fn progress(&self, study: Option<(&Collection, &StudyName)>) -> Box<dyn Observer> {
        Box::new(
            study
                .map(|(collection, study)| Progress::of_study(collection, study))
                .unwrap_or_default(),
        )
    }
}

impl Missing for Dialogue {
    fn primary(&self) -> Result<Primary> {
        let lacking = Error::new("this skill has no claim yet").help(
            "say what it should change, as in `--metric pass --direction increase --minimum-effect \"15 points\"`",
        );
        let metric: String = ask(
            "Which metric should the skill change (pass, lines_added, cost_usd...)?",
            &lacking,
        )?;
        let direction =
            ask(&format!("Should `{}` increase or decrease?", one_line(&metric)), &lacking)?;
        loop {
            let minimum =
                ask("By at least how much (`15 points` of a rate, `10%`, or a number)?", &lacking)?;
            match Primary::new(&metric, direction, minimum, None) {
                Ok(primary) => return Ok(primary),
                Err(error) => terminal::error(&error),
            }
        }
    }

    fn tasks(&self) -> Result<PathBuf> {
        let lacking = Error::new("no tasks are named for this skill").help(format!(
            "give `--tasks FOLDER`, or `--tasks {STARTER_SUITE}` for general coding tasks; \
             `sugarpill tasks --help` shows ways to make your own"
        ));
        ask(
            &format!("Which tasks (a folder, or `{STARTER_SUITE}` for general coding tasks)?"),
            &lacking,
        )
    }
}

/// Asks until the answer is valid. Where there is no terminal or no answer, fails with `lacking`.
fn ask<T: FromStr<Err: Display>>(question: &str, lacking: &Error) -> Result<T> {
    while let Some(typed) = std::io::stdin().is_terminal().then(|| answer(question)).flatten() {
        match typed.parse() {
            _ if typed.is_empty() => {}
            Ok(value) => return Ok(value),
            Err(fault) => terminal::error(&Error::new(fault.to_string())),
        }
    }
    Err(lacking.clone())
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
