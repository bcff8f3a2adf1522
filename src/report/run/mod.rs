//! Shows one run in full on the terminal.

pub mod account;
pub mod list;

use crate::format::log::Logged;

use anstyle::{AnsiColor, Style};

use self::account::{DiffLine, Mark, Speaker};
use super::terminal::{self, BAD, CAUTION, FAINT, GOOD, STRONG, paint};
use crate::base::text::{one_line, visible};
use crate::format::log::Run;
use crate::format::transcript::Transcript;

pub fn render(logged: &Logged) -> String {
    let run = &logged.run;
    let mut parts = vec![heading(run)];
    let notices = account::notices(logged);
    let notices: Vec<String> =
        notices.iter().map(|notice| terminal::wrap("! ", &one_line(notice))).collect();
    parts.extend((!notices.is_empty()).then(|| notices.join("\n")));
    let mut add = |title: &str, body: String, if_empty: Option<&str>| {
        let body = if body.trim().is_empty() {
            if_empty.map(|text| paint(FAINT, text))
        } else {
            Some(body)
        };
        parts.extend(body.map(|body| format!("{}\n{}", paint(STRONG, title), indented(&body))));
    };
    add("Metrics", metrics(run), None);
    let check = |(name, held): (&str, bool)| {
        format!(
            "{} {}\n",
            if held { paint(GOOD, "pass") } else { paint(BAD, "fail") },
            one_line(name)
        )
    };
    add("Checks", account::checks(run).into_iter().map(check).collect(), None);
    if let Some(transcript) = &logged.transcript {
        add("Prompt", visible(&transcript.prompt).into(), None);
        add("Transcript", steps(transcript), Some("The agent said nothing."));
    }
    if let Some(patch) = &logged.patch {
        add("Changes", coloured_diff(patch), Some("No file was changed."));
    }
    if let Some(grading) = &logged.grading {
        add("Grade log", visible(&grading.output).into(), Some("The grader printed nothing."));
    }
    let judgement = |(title, reply): (String, &str)| titled(STRONG, &title, reply);
    add("Judgements", account::judgements(logged).into_iter().map(judgement).collect(), None);
    parts.join("\n\n")
}

fn heading(run: &Run) -> String {
    let mark = Mark::of(run);
    let style = match mark {
        Mark::Passed => GOOD,
        Mark::Failed => BAD,
        Mark::Ungraded | Mark::Void => CAUTION,
    };
    let (block, agent) = (&run.block, &run.agent);
    let mut program = vec![format!("model {}", block.model)];
    program.extend(
        agent
            .served_model
            .iter()
            .filter(|served| **served != block.model)
            .map(|served| format!("served as {served}")),
    );
    program.push(
        format!("agent {} {}", agent.kind, agent.version.as_deref().unwrap_or_default())
            .trim_end()
            .into(),
    );
    program.extend(agent.endpoint.iter().map(|host| format!("endpoint {host}")));
    program.push(format!("sandbox {}", run.sandbox));
    let lines = [
        format!(
            "task {}, trial {}, arm {}, attempt {}",
            block.task, block.trial, run.arm, run.try_number
        ),
        program.join(", "),
        format!(
            "started {:.0}, place {} in its block, seed {}",
            run.started_at, run.position, run.seed
        ),
    ];
    let name = paint(STRONG, one_line(&format!("{}/{}", run.study, run.id)));
    format!(
        "{name}: {}\n{}",
        paint(style, mark),
        lines.map(|line| paint(FAINT, one_line(&line))).join("\n")
    )
}

fn metrics(run: &Run) -> String {
    let metrics = account::metrics(run);
    let width = metrics.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    metrics.iter().map(|(name, value)| format!("{:width$}  {value}\n", one_line(name))).collect()
}

fn steps(transcript: &Transcript) -> String {
    let step = |step: account::Step| {
        let style = match step.speaker {
            Speaker::Model => AnsiColor::Magenta.on_default().bold(),
            Speaker::Call => AnsiColor::Cyan.on_default().bold(),
            Speaker::Failure => BAD,
            Speaker::Result | Speaker::Program => FAINT,
        };
        titled(style, &step.title, &step.text)
    };
    account::steps(transcript).into_iter().map(step).collect()
}

fn titled(style: Style, title: &str, text: &str) -> String {
    format!("{}\n{}", paint(style, one_line(title)), indented(&visible(text))).trim_end().to_owned()
        + "\n"
}

fn indented(text: &str) -> String {
    textwrap::indent(text.trim_end(), "  ")
}

pub fn coloured_diff(diff: &str) -> String {
    let line = |(kind, line)| {
        let style = match kind {
            DiffLine::File => STRONG,
            DiffLine::Hunk => AnsiColor::Cyan.on_default(),
            DiffLine::Added => AnsiColor::Green.on_default(),
            DiffLine::Removed => AnsiColor::Red.on_default(),
            DiffLine::Context => Style::new(),
        };
        paint(style, line) + "\n"
    };
    account::diff_lines(&visible(diff)).map(line).collect()
}
