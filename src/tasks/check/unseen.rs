//! Finds what a task is graded on, and its judge or grader would never get to see.

use std::sync::LazyLock;

use regex::Regex;

use super::finding::{Kind, TaskFinding, quote};
use crate::format::study::Terms;
use crate::format::study::terms::AgentKind;
use crate::format::task::{CONFIG, INSTRUCTION, TESTS, Task};

/// The endings of binary files whose text a judge does not get. Those of media are also used as nouns.
const MEDIA: &str = "png|jpe?g|gif|webp|bmp|tiff?|heic|mp3|wav|ogg|flac|m4a|mp4|webm|avi";
const OTHERS: &str = "ico|psd|mov|zip|tar|t?gz|doc|xls|ppt|od[tsp]|epub|sqlite3?|parquet";
const JUDGE_READS: &str = "a judge reads text, Word, Excel, PowerPoint and PDF files";

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?i){text}")).expect("a valid pattern")
}

pub fn find(task: &Task, terms: Option<&Terms>) -> impl Iterator<Item = TaskFinding> {
    let actions = terms.and_then(|terms| actions(task, terms.agent.kind()));
    let judge = terms.and_then(|terms| terms.judge.as_ref());
    let of_study = judge.iter().flat_map(|judge| judge.assertions.iter().chain(&judge.preference));
    let questions: Vec<&str> = task.assertions.iter().chain(of_study).map(String::as_str).collect();
    let is_judged = !questions.is_empty() && terms.is_none() == judge.is_none();
    actions.into_iter().chain(is_judged.then(|| binary_work(task, &questions)).flatten())
}

/// Without tool calls, a check that forbids one always holds, and one that demands one never does.
fn actions(task: &Task, agent: AgentKind) -> Option<TaskFinding> {
    const VARIABLE: &str = "SUGARPILL_ACTIONS";
    if !matches!(agent, AgentKind::Command | AgentKind::Local) {
        return None;
    }
    let mut texts = task.tests.iter().filter_map(|(name, entry)| Some((name, entry.text()?)));
    let (name, text, byte) =
        texts.find_map(|(name, text)| Some((name, text, text.find(VARIABLE)?)))?;
    // Any agent's actions show where it stopped to ask, which may be all that the grader wants.
    let fails = !text.contains("\"reply\"");
    let message = format!("reads the agent's actions, and a `{agent}` agent reports no tool calls");
    let finding = TaskFinding::new(fails, Kind::NoActions, format!("{TESTS}/{name}"), message);
    Some(finding.at_byte(text, byte).help(
        "check the files or the git history that the agent leaves, or use another kind of agent",
    ))
}

fn binary_work(task: &Task, questions: &[&str]) -> Option<TaskFinding> {
    static ENDING: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"\.({MEDIA}|{OTHERS})$")));
    static PERCEIVED: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"\b(image|picture|photo|animation|video|audio|look|sound|visual|colou?r)s?\b")
    });
    if let Some(named) = &task.judged_files {
        let file = named.iter().map(|it| it.glob().glob()).find(|name| ENDING.is_match(name))?;
        let message = format!("names {} for the judge, which cannot see it", quote(file));
        let help = format!("{JUDGE_READS}; check any other in {TESTS}/test.sh");
        return Some(TaskFinding::failure(Kind::UnseenByJudge, CONFIG, message).help(help));
    }
    let file = requested_file(&task.instruction)?;
    let words = |text: &str| -> Vec<String> {
        text.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase).collect()
    };
    let own_words = words(file);
    let is_about_it = |question: &&str| {
        PERCEIVED.is_match(question)
            || words(question).iter().any(|word| word.len() > 2 && own_words.contains(word))
    };
    let message = format!("asks for {}, which the judge cannot see", quote(file));
    let help = format!(
        "{JUDGE_READS}: list those that it should read as `judged_files` under [metadata] in \
        {CONFIG} (`[]` for the reply alone), and check any other in {TESTS}/test.sh"
    );
    let fails = questions.iter().any(is_about_it);
    Some(TaskFinding::new(fails, Kind::UnseenByJudge, INSTRUCTION, message).help(help))
}

/// A binary file that an instruction asks for, and not one that it gives or asks for code about.
fn requested_file(instruction: &str) -> Option<&str> {
    static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        let making =
            r"(create|make|generate|draw|produce|design|render)( me)?( an?| the)?( \w+){0,2}?";
        let saving = r"(save|export|write|render|output)\b.{0,60}? (as|to|in|into)( an?)?";
        let file = format!(r"[\w./-]+\.({MEDIA}|{OTHERS})|{MEDIA}");
        [
            format!(r#"\b({making}|{saving}) [`"']?(?<file>{file})\b"#),
            r"[.!?]\s|\n".into(),
            r"\b(how|script|code|program|command|pipeline|function)\b".into(),
        ]
        .map(|text| pattern(&text))
    });
    let [request, sentence_end, about_code] = &*PATTERNS;
    let mut sentences = sentence_end.split(instruction).filter(|it| !about_code.is_match(it));
    sentences.find_map(|sentence| Some(request.captures(sentence)?.name("file")?.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_that_asks_a_judge_about_a_picture_fails() {
        let poster = "Draw the fair's poster. Save it as `out/poster.png`.";
        for (instruction, assertion, settings, fails) in [
            (poster, "The poster has the date", "", Some(true)),
            ("Make me an animated GIF of a cat.", "The colours are warm", "", Some(true)),
            (poster, "The reply is brief", "", Some(false)),
            (poster, "The poster has the date", "judged_files = 'poster.svg'", None),
            ("Do it.", "It has the date", "judged_files = ['a.md', '*.PNG']", Some(true)),
            ("Save the report as report.docx.", "The report looks tidy", "", None),
            ("Describe photo.jpg in notes.md.", "It describes the photo", "", None),
            ("Write a script to render the clip to clip.mp4.", "The clip has a size", "", None),
        ] {
            let config = format!("[metadata]\nassertions = [{assertion:?}]\n{settings}");
            let task = Task::example(&[(INSTRUCTION, instruction), (CONFIG, &config)]);
            assert_eq!(find(&task, None).next().map(|it| it.fails()), fails, "{instruction}");
        }
    }

    #[test]
    fn a_grader_that_reads_tool_calls_needs_an_agent_that_reports_them() {
        let found = |wanted: &str, agent| {
            let grader = format!("! grep '{wanted}' $SUGARPILL_ACTIONS");
            actions(&Task::example(&[("tests/test.sh", &grader)]), agent).map(|it| it.fails())
        };
        assert_eq!(found("git tag", AgentKind::Command), Some(true));
        assert_eq!(found(r#""tool":"reply""#, AgentKind::Command), Some(false));
        assert_eq!(found("git tag", AgentKind::Codex), None);
    }
}
