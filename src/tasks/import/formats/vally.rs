//! Vally's `eval.yaml`: stimuli, each with a prompt, an environment and graders.

use jiff::SignedDuration;

use super::File;
use crate::base::text::shell_word;
use crate::tasks::import::case::{
    ASKS_IF_LOADED, Case, IS_A_CONVERSATION, IS_A_METRIC, NAMES_A_TOOL, Reading,
};
use crate::tasks::import::checks::{
    ABSENT, Check, Converted, PRESENT, Searched, UNKNOWN_TYPE, literal, perl_pattern, required,
    searches,
};
use crate::tasks::import::node::Node;
use crate::tasks::import::origin::Origin;

pub fn read(file: &mut File) {
    let (root, origin) = (file.root, file.origin);
    for stimulus in root.get("stimuli").items() {
        file.add(stimulus.get("name").text(), stimulus, |case| fill(stimulus, root, origin, case));
    }
}

fn fill(stimulus: Node, root: Node, origin: &Origin, case: &mut Case) -> Reading {
    let turns: Vec<Node> = stimulus.any(&["prompt", "turns"]).items().collect();
    match turns[..] {
        [] | [_] => case.set_prompt(turns.first().copied().unwrap_or(stimulus))?,
        _ => return Err(IS_A_CONVERSATION.to_owned()),
    }
    let timeout = [stimulus, root].map(|it| it.any(&["config", "defaults"]).get("timeout"));
    case.set_timeout(seconds(timeout[0]).or(seconds(timeout[1])));
    for holder in [root, stimulus] {
        set_up(holder.get("environment"), origin, case)?;
    }
    for grader in stimulus.get("graders").items() {
        case.add_grader(grader, convert(grader));
    }
    stimulus.get("rubric").texts().iter().for_each(|statement| case.add_assertion(statement));
    Ok(())
}

/// A duration such as `5m`, or a number of seconds.
fn seconds(duration: Node) -> Option<f64> {
    let written = || duration.peek().as_str()?.parse::<SignedDuration>().ok();
    let seconds = duration.number().or_else(|| Some(written()?.as_secs_f64()));
    seconds.inspect(|_| _ = duration.take())
}

fn set_up(environment: Node, origin: &Origin, case: &mut Case) -> Reading {
    if environment.get("git").exists() {
        return Err("it starts from a checkout, which a task names under `[source]`".to_owned());
    }
    for file in environment.get("files").items() {
        let source = file.get("src").or(file).text().ok_or("an input file has no `src`")?;
        let real = origin.resolve(&source, &[&origin.folder])?;
        case.add_input(origin, &real, &file.get("dest").text().unwrap_or(source))?;
    }
    case.add_setup(environment.get("commands"));
    Ok(())
}

fn convert(grader: Node) -> Converted {
    let (kind, config) = (grader.kind(), grader.get("config"));
    let is_negated = kind.contains("-not-") || config.get("negate").flag() == Some(true);
    let counts = if is_negated { ABSENT } else { PRESENT };
    let text = |key| required(config, key);
    let in_files = |pattern| {
        Ok::<_, String>(Check::Search { searched: Searched::Files(text("path")?), counts, pattern })
    };
    Ok(vec![match kind.replace("-not-", "-").as_str() {
        "output-contains" => {
            let flags = if config.get("case_sensitive").flag() == Some(true) { "" } else { "i" };
            Check::reply(literal(&text("substring").or_else(|_| text("value"))?, flags), counts)
        }
        "output-matches" => Check::reply(perl_pattern(&text("pattern")?, ""), counts),
        "file-contains" => in_files(literal(&text("value")?, ""))?,
        "file-matches" => in_files(perl_pattern(&text("pattern")?, ""))?,
        "file-exists" => Check::exists(text("path")?, counts),
        "run-command" => return command(config),
        // Without a prompt of its own, it grades the stimulus's rubric.
        "prompt" | "panel" => return Ok(Vec::from_iter(text("prompt").map(Check::Assertion))),
        // Any task is failed by a run that crashes or does nothing.
        "completed" | "exit-success" => return Ok(Vec::new()),
        "skill-invocation" => return Err(ASKS_IF_LOADED.to_owned()),
        "tool-calls" => return Err(NAMES_A_TOOL.to_owned()),
        "token-budget" | "tool-call-count" | "turn-count" | "error-count" | "wall-time" => {
            return Err(IS_A_METRIC.to_owned());
        }
        "program" => return Err("it reads Vally's own record of the run".to_owned()),
        _ => return Err(UNKNOWN_TYPE.to_owned()),
    }])
}

/// With `args`, the command is a program. Without, it is a shell line.
fn command(config: Node) -> Converted {
    let mut line = required(config, "command")?;
    if config.get("args").exists() {
        let words = [line].into_iter().chain(config.get("args").texts());
        line = words.map(|word| shell_word(&word)).collect::<Vec<_>>().join(" ");
    }
    if let Some(folder) = config.get("sub_path").text() {
        line = format!("cd {} || exit; {line}", shell_word(&folder));
    }
    let status = config.get("expected_exit_code").number().unwrap_or_default() as u8;
    let mut checks = vec![Check::Command { line, status }];
    let text = |text: &str| literal(text, "");
    let pattern = |pattern: &str| perl_pattern(pattern, "");
    checks.extend(searches(config.get("stdout_contains"), &Searched::Stdout, PRESENT, text));
    checks.extend(searches(config.get("stderr_contains"), &Searched::Stderr, PRESENT, text));
    checks.extend(searches(config.get("stdout_matches"), &Searched::Stdout, PRESENT, pattern));
    checks.extend(searches(config.get("stdout_not_matches"), &Searched::Stdout, ABSENT, pattern));
    Ok(checks)
}
