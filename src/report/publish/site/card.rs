//! One run as a card, cut so that no long text hides what follows it.

use serde::Serialize;
use serde_json::{Value, json};

use super::{LONGEST_TEXT, shortened};
use crate::base::text::{self, count};
use crate::format::log::Logged;
use crate::format::patch;
use crate::report::run::account::{self, DiffLine, Mark};

/// The most that stays in view at each end of a long message.
const END_BYTES: usize = 700;
const END_LINES: usize = 12;
/// A diff's files share this many bytes, and each has at least `LEAST_OF_A_FILE`.
const LONGEST_DIFF: usize = 4 * LONGEST_TEXT;
const LEAST_OF_A_FILE: usize = 500;

/// One run, as the macro `run_card` shows it.
pub fn card(logged: &Logged, title: &str, notices: &[String]) -> Value {
    let run = &logged.run;
    let step = |step: account::Step| json!({"speaker": step.speaker, "title": step.title, "text": Folded::of(&step.text)});
    let steps = logged.transcript.as_ref().map(account::steps);
    let judgements = account::judgements(logged).into_iter();
    json!({
        "title": title,
        "anchor": run.arm,
        "id": run.id,
        "given": null,
        "mark": Mark::of(run),
        "notices": notices.iter().map(|notice| text::without_colours(notice)).collect::<Vec<_>>(),
        "metrics": account::metrics(run),
        "checks": account::checks(run),
        "prompt": logged.transcript.as_ref().map(|transcript| shortened(&transcript.prompt)),
        "steps": steps.map(|steps| steps.into_iter().map(step).collect::<Vec<_>>()),
        "files": logged.patch.as_deref().map(changed_files),
        "grade_log": logged.grading.as_ref().map(|grading| Folded::of(&grading.output)),
        "judgements": judgements.map(|(title, reply)| (title, Folded::of(reply))).collect::<Vec<_>>(),
    })
}

/// A text whose middle, if it is long, is shown only on a click. An answer is mostly at the end.
#[derive(Default, Serialize)]
struct Folded {
    start: String,
    middle: String,
    end: String,
}

impl Folded {
    fn of(text: &str) -> Self {
        let text = text::without_colours(text);
        let text = text.trim_end();
        if text.len() <= 3 * END_BYTES && text.lines().count() <= 3 * END_LINES {
            return Self { start: text.into(), ..Self::default() };
        }
        let breaks = || text.match_indices('\n').map(|(at, _)| at);
        let from = breaks().nth(END_LINES - 1).unwrap_or(text.len());
        let from = from.min(text.floor_char_boundary(END_BYTES));
        let to = breaks().nth_back(END_LINES - 1).unwrap_or(0);
        let to = to.max(text.ceil_char_boundary(text.len().saturating_sub(END_BYTES)));
        let piece = |piece: &str| shortened(piece.strip_prefix('\n').unwrap_or(piece));
        Self {
            start: piece(&text[..from]),
            middle: piece(&text[from..to]),
            end: piece(&text[to..]),
        }
    }
}

#[derive(Serialize)]
struct ChangedFile {
    path: String,
    /// Such as `new, +12 -0`.
    summary: String,
    lines: Vec<(DiffLine, String)>,
}

fn changed_files(patch: &str) -> Vec<ChangedFile> {
    // A line of a hunk starts with its sign, so it cannot pass for a heading.
    let starts = patch.match_indices("\ndiff --git ").map(|(at, _)| at + 1);
    let mut bounds: Vec<usize> = [0].into_iter().chain(starts).chain([patch.len()]).collect();
    bounds.dedup();
    let most_bytes = (LONGEST_DIFF / bounds.len()).clamp(LEAST_OF_A_FILE, LONGEST_TEXT);
    bounds.windows(2).map(|ends| ChangedFile::of(&patch[ends[0]..ends[1]], most_bytes)).collect()
}

impl ChangedFile {
    fn of(patch: &str, most_bytes: usize) -> Self {
        let change = patch::changes(patch.as_bytes()).ok().and_then(|mut changes| changes.pop());
        let (headings, hunks): (Vec<_>, Vec<_>) =
            account::diff_lines(patch).partition(|(kind, _)| *kind == DiffLine::File);
        let heading = |start: &str| headings.iter().find_map(|(_, line)| line.strip_prefix(start));
        let lines_of = |wanted| hunks.iter().filter(|(kind, _)| *kind == wanted).count();
        let size = match heading("literal ").and_then(|bytes| bytes.parse().ok()) {
            Some(bytes) => format!("binary, {}", count(bytes, "byte")),
            None => format!("+{} -{}", lines_of(DiffLine::Added), lines_of(DiffLine::Removed)),
        };
        let summary = match (&change, heading("new mode ")) {
            (Some(change), _) if change.created => format!("new, {size}"),
            (Some(change), _) if change.deleted => "deleted".to_owned(),
            (_, Some(mode)) => format!("mode {mode}, {size}"),
            _ => size,
        };
        let mut lines = Vec::new();
        let mut room = most_bytes;
        for (kind, line) in &hunks {
            if room == 0 {
                let rest = count(hunks.len() - lines.len(), "more line");
                lines.push((DiffLine::Hunk, format!("[{rest}, which `sugarpill show` prints]")));
                break;
            }
            let line = text::elided(&text::without_colours(line), most_bytes).into_owned();
            room = room.saturating_sub(line.len() + 1);
            lines.push((*kind, line));
        }
        let unparsed = || heading("diff --git ").unwrap_or_default().to_owned();
        Self { path: change.map_or_else(unparsed, |change| change.path), summary, lines }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::files::{Entry, Tree};

    #[test]
    fn a_long_message_keeps_its_answer_in_view() {
        for thinking in ["Let me think.\n".repeat(20_000), "é".repeat(3000), "1\n".repeat(40)] {
            let folded = Folded::of(&format!("First, {thinking}\x1b[32mIt is 42.\x1b[0m\n"));

            assert!(folded.start.starts_with("First, ") && folded.end.ends_with("It is 42."));
            assert!(folded.start.len() + folded.end.len() <= 2 * END_BYTES);
            assert!(folded.start.lines().count() + folded.end.lines().count() <= 2 * END_LINES);
            assert!((1..LONGEST_TEXT + 50).contains(&folded.middle.len()));
        }
        assert_eq!(Folded::of("Short.\n").middle, "");
    }

    #[test]
    fn a_large_or_binary_file_hides_no_other() {
        let before = Tree::from_iter([("gone", Entry::file("x\n")), ("z é", Entry::file("old\n"))]);
        let after = Tree::from_iter([
            ("a.txt", Entry::file("diff --git a/x b/x\n".repeat(30_000))),
            ("b.png", Entry::file("\0PNG")),
            ("z é", Entry::file("new\n")),
        ]);

        let files = changed_files(&String::from_utf8(patch::diff(&before, &after)).unwrap());

        let listed: Vec<_> =
            files.iter().map(|it| format!("{}: {}", it.path, it.summary)).collect();
        assert_eq!(
            listed,
            ["a.txt: new, +30000 -0", "b.png: new, binary, 4 bytes", "gone: deleted", "z é: +1 -1"]
        );
        assert!(files[0].lines.last().unwrap().1.contains("more lines"));
        assert!(files[1].lines.is_empty());
        assert_eq!(files[3].lines.last().unwrap().1, "+new");
        assert!(changed_files("").is_empty());
    }
}
