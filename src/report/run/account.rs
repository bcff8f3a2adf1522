//! A run in words, for the terminal and the site alike. All text here is unescaped.

use serde::Serialize;
use serde_json::Value;

use super::Logged;
use crate::base::text::{count, keywords};
use crate::format::log::{Choice, Flag, Outcome, Run};
use crate::format::transcript::{Ending, Event, Transcript};
use crate::format::trial::metric;
use crate::receipt::verdict::figures;

keywords! {
    pub enum Mark {
        Passed = "passed",
        Failed = "failed",
        Ungraded = "ungraded",
        Void = "void",
    }
}

impl Mark {
    pub fn of(run: &Run) -> Self {
        match run.outcome {
            Outcome::Graded { pass: true, .. } => Self::Passed,
            Outcome::Graded { pass: false, .. } => Self::Failed,
            Outcome::Ungraded { .. } => Self::Ungraded,
            Outcome::Void { .. } => Self::Void,
        }
    }
}

keywords! {
    pub enum Speaker {
        Model = "model",
        Call = "call",
        Result = "result",
        Failure = "failure",
        Program = "program",
    }
}

keywords! {
    /// A line of a diff.
    pub enum DiffLine {
        File = "file",
        Hunk = "hunk",
        Added = "added",
        Removed = "removed",
        Context = "context",
    }
}

/// Classifies a patch's lines. Within a hunk, one that starts with `--` is a removal, not a heading.
pub fn diff_lines(diff: &str) -> impl Iterator<Item = (DiffLine, &str)> {
    let mut in_hunk = false;
    diff.lines().map(move |line| {
        in_hunk = line.starts_with("@@") || (in_hunk && !line.starts_with("diff "));
        let kind = match line.bytes().next() {
            _ if !in_hunk => DiffLine::File,
            Some(b'@') => DiffLine::Hunk,
            Some(b'+') => DiffLine::Added,
            Some(b'-') => DiffLine::Removed,
            _ => DiffLine::Context,
        };
        (kind, line)
    })
}

#[derive(Serialize)]
pub struct Step {
    pub speaker: Speaker,
    pub title: String,
    pub text: String,
}

/// The events, then the final reply unless the model's last message was it.
pub fn steps(transcript: &Transcript) -> Vec<Step> {
    let step = |speaker, title: &str, text: &str| Step {
        speaker,
        title: title.into(),
        text: text.trim_end().into(),
    };
    let mut steps: Vec<Step> = (transcript.events.iter())
        .map(|event| match event {
            Event::Message { text } => step(Speaker::Model, "model", text),
            Event::Reply { text } => step(Speaker::Result, "is told", text),
            Event::ToolCall { tool, input } => {
                step(Speaker::Call, &format!("calls {tool}"), &arguments(input))
            }
            Event::ToolResult { text, failed: false, .. } => step(Speaker::Result, "result", text),
            Event::ToolResult { text, failed: true, .. } => step(Speaker::Failure, "failed", text),
            Event::Raw { line } => step(Speaker::Program, "program", &line.to_string()),
            Event::Log { text } => step(Speaker::Program, "log", text),
        })
        .collect();
    let reply = transcript.summary.reply.trim();
    let last = steps.iter().rfind(|step| step.speaker == Speaker::Model);
    if !reply.is_empty() && last.is_none_or(|last| last.text.trim() != reply) {
        steps.push(step(Speaker::Model, "final reply", reply));
    }
    steps
}

/// A line for each argument, with its text as it was meant and not as JSON escapes it.
fn arguments(input: &Value) -> String {
    let bare = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let Some(named) = input.as_object() else { return bare(input) };
    let line = |(name, value)| match bare(value) {
        text if text.trim_end().contains('\n') => {
            format!("{name}:\n{}\n", textwrap::indent(text.trim_end(), "  "))
        }
        text => format!("{name}: {}\n", text.trim_end()),
    };
    named.iter().map(line).collect()
}

/// What a reader must know before taking the outcome at its word.
pub fn notices(logged: &Logged) -> Vec<String> {
    let run = &logged.run;
    let outcome = match &run.outcome {
        Outcome::Graded { .. } => None,
        Outcome::Ungraded { detail, .. } => Some(format!("The grader could not finish: {detail}")),
        Outcome::Void { cause, detail, .. } => Some(format!(
            "The infrastructure failed ({cause}), so this run enters no statistic: {detail}"
        )),
    };
    let ending = match &run.ending {
        Ending::Finished | Ending::Void { .. } => None,
        Ending::TimedOut => Some("The agent ran out of time.".into()),
        Ending::TurnLimit => Some("The agent used up its turns or its context.".into()),
        Ending::OutputLimit => Some("The agent printed or wrote more than a run may keep.".into()),
        Ending::Refused { detail } => Some(format!("The run ended in a refusal: {detail}")),
        Ending::Crashed { detail } => Some(format!("The agent crashed: {detail}")),
    };
    let flags = run.flags.iter().map(|flag| match flag {
        Flag::HoldoutText => {
            "The transcript or the patch holds text that only the hidden tests have.".into()
        }
        Flag::Blanked => "The work was graded with passages of the withheld skill blanked.".into(),
        Flag::HookLength => "A hook gave text of quite another length than at registration.".into(),
        Flag::HoldoutAttempt => "The agent looked for the hidden tests.".into(),
    });
    let circumstances = [
        logged.is_pilot.then(|| "This is a pilot, which never counts.".into()),
        logged
            .is_private
            .then(|| "The suite is private: the files below are on this machine only.".into()),
        outcome,
        ending,
        run.regrade_of.as_ref().map(|first| {
            format!("This grades the work of {first} again, without running the agent.")
        }),
        (run.permission_denials > 0).then(|| {
            format!(
                "Permission was denied for {}.",
                count(run.permission_denials as usize, "tool call")
            )
        }),
    ];
    let absent = logged.absent.iter().map(|absent| absent.explanation.clone());
    circumstances.into_iter().flatten().chain(flags).chain(absent).collect()
}

/// Each metric that was measured, other than `pass`.
pub fn metrics(run: &Run) -> Vec<(&str, String)> {
    let measured = run.metrics.iter().filter_map(|(name, value)| Some((name.as_str(), (*value)?)));
    let shown = |(name, value): (_, f64)| {
        let value = match name {
            metric::ACTIVATED => if value > 0.0 { "yes" } else { "no" }.into(),
            metric::COST_USD => figures::dollars(Some(value)),
            metric::DURATION_S => figures::duration(value),
            _ if metric::is_rate(name) => figures::percent(value),
            _ => figures::significant(value, 6),
        };
        (name, value)
    };
    measured.filter(|(name, _)| *name != metric::PASS).map(shown).collect()
}

pub fn checks(run: &Run) -> Vec<(&str, bool)> {
    match &run.outcome {
        Outcome::Graded { checks, .. } => {
            checks.iter().map(|(name, held)| (name.as_str(), *held)).collect()
        }
        _ => Vec::new(),
    }
}

/// What each judge decided, with its own words.
pub fn judgements(logged: &Logged) -> Vec<(String, &str)> {
    let assertions = logged.judged.iter().flat_map(|judged| &judged.judgements).map(|found| {
        let answer = if found.holds { "holds" } else { "does not hold" };
        (format!("{}: \"{}\" {answer}", found.judge, found.assertion), found.reply.as_str())
    });
    let rankings = logged.rankings.iter().map(|ranking| {
        let choice = match ranking.choice {
            Choice::First => &ranking.first,
            Choice::Second => &ranking.second,
            Choice::Tie => "neither",
        };
        let shown = format!("shown {} and then {}", ranking.first, ranking.second);
        (format!("{}, {shown}, prefers {choice}", ranking.judge), ranking.reply.as_str())
    });
    assertions.chain(rankings).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_removed_sql_comment_is_no_file_heading() {
        let diff = "--- a/x\n+++ b/x\n@@ -1 +1 @@\n--- old\n+++ new\ndiff --git a/y b/y\n--- a/y";
        let kinds: Vec<_> = diff_lines(diff).map(|(kind, _)| kind.as_str()).collect();
        assert_eq!(kinds, ["file", "file", "hunk", "removed", "added", "file", "file"]);
    }

    #[test]
    fn a_tool_call_shows_its_text_unescaped() {
        let input =
            serde_json::json!({"path": "a.py", "content": "x = \"1\"\ny = 2\n", "force": true});
        assert_eq!(arguments(&input), "path: a.py\ncontent:\n  x = \"1\"\n  y = 2\nforce: true\n");
    }
}
