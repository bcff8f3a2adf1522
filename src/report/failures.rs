//! Why a skill's runs failed.

use super::terminal::{STRONG, paint, wrap};
use crate::base::text::count;
use crate::format::study::StudyName;
use crate::receipt::failures::{Cause, Failures};

pub fn render(study: &StudyName, failures: &Failures) -> String {
    let Failures { failed, causes, read_first, .. } = failures;
    let mut lines = vec![paint(STRONG, heading(failures))];
    let width = failed.to_string().len();
    for shared in causes {
        lines.push(wrap(&format!("  in {:width$}, ", shared.runs), &in_words(&shared.cause)));
    }
    if causes.is_empty() {
        lines.push("  They have no check or message in common.".into());
    }
    lines.push(format!("Read first:  sugarpill show {study}/{read_first}"));
    lines.push(format!("All of them: sugarpill show {study} --arm on --failed"));
    lines.join("\n")
}

pub fn heading(failures: &Failures) -> String {
    format!("{} of {} with the skill failed", failures.failed, count(failures.runs, "run"))
}

pub fn in_words(cause: &Cause) -> String {
    match cause {
        Cause::NotLoaded => "the agent never loaded the skill".into(),
        Cause::Crashed(detail) => format!("the agent crashed: {detail}"),
        Cause::Refused(detail) => format!("the model refused: {detail}"),
        Cause::TimedOut => "the agent ran out of time".into(),
        Cause::Limit => "the agent reached its limit of turns or output".into(),
        Cause::Check(name) => format!("this check failed: {name}"),
        Cause::GraderSaid(line) => format!("the grader said: {line}"),
    }
}
