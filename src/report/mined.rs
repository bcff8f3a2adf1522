//! What `tasks mine` tells the user.

use super::terminal::{FAINT, GOOD, Table, paint};
use crate::base::text::{self, count};
use crate::tasks::mine::{End, LeftOut, Mined, MinedCommit, Outcome, Reason};

const SUBJECT_CHARS: usize = 48;

fn in_words(reason: Reason) -> &'static str {
    match reason {
        Reason::SaysTooLittle => "says too little",
        Reason::GivesFixAway => "gives the fix away",
        Reason::FailsAfter => "its tests fail with the fix",
        Reason::PassesBefore => "its tests pass without the fix",
        Reason::BreaksTests => "breaks other tests",
        Reason::FailsCheck => "fails `tasks check`",
        Reason::Duplicate => "repeats a newer commit",
    }
}

/// One line for a commit, with the reason if it was left out.
pub fn progress(commit: &MinedCommit) -> String {
    let subject: String = text::one_line(&commit.subject).chars().take(SUBJECT_CHARS).collect();
    let id = &commit.commit[..8];
    match &commit.outcome {
        Outcome::Written { .. } | Outcome::Unchanged { .. } => {
            format!("  {}     {id} {subject}", paint(GOOD, "kept"))
        }
        Outcome::LeftOut(LeftOut { reason, detail }) => {
            let detail = text::one_line(detail.lines().next().unwrap_or_default());
            let why = paint(FAINT, format!("{}: {detail}", in_words(*reason)));
            format!("  left out {id} {subject}\n{:20}{why}", "")
        }
    }
}

pub fn render(mined: &Mined) -> String {
    if mined.commits.is_empty() {
        return "No commit changes both code and tests. Tests are known by their paths, such as \
            tests/ and *_test.go, and a shallow clone has no history."
            .into();
    }
    let mut left_out: Vec<&LeftOut> =
        mined.commits.iter().filter_map(MinedCommit::left_out).collect();
    left_out.sort_by_key(|left_out| left_out.reason);
    let mut table = Table::new(["commits", "outcome"]);
    table.row([mined.kept().to_string(), "kept".into()]);
    for alike in left_out.chunk_by(|a, b| a.reason == b.reason) {
        table.row([alike.len().to_string(), in_words(alike[0].reason).into()]);
    }
    let mut lines = vec![format!("\n{table}")];
    if mined.kept() == 0 {
        let failure = left_out.iter().find(|left_out| left_out.reason == Reason::FailsAfter);
        lines.extend(failure.map(|failure| {
            format!(
                "On the newest commit that was run, {}\n\
                The tests run in the sandbox, with no network: check `--test`, and install what they need \
                with `--setup`.",
                text::visible(&failure.detail)
            )
        }));
        return lines.join("\n") + "\nNo task was made.";
    }
    let suite = text::shell_word(&mined.suite.to_string_lossy());
    lines.push(format!(
        "{} in {suite}. Read their instructions: a commit may not say all that its tests need.",
        count(mined.kept(), "task")
    ));
    lines.extend(match mined.ended {
        End::History => None,
        End::Count => Some("There may be more: repeat the command with a higher `--count`.".into()),
        End::TooOld => {
            Some("Older commits were not tried, since their tests no longer run here.".into())
        }
    });
    lines.extend(mined.has_unnamed_tests.then(|| {
        "The runner named no test, so only its exit status counts, which an agent can fake. Let \
        `--test` call the runner itself, print TAP, or write JUnit XML to $SUGARPILL_JUNIT."
            .into()
    }));
    lines.extend(mined.needs_local_clone.then(|| {
        "The tasks name a folder of this machine. For a suite that others can run, give the repository's URL.".into()
    }));
    lines.join("\n")
}
