//! skill-creator's `evals.json` and its dialects: prompts, input files, and checks in prose or as patterns.

use super::{File, assertions};
use crate::base::json::{Loose, content_text};
use crate::format::skill::evals::{self, ANSWER_KEYS, ASSERTION_KEYS, PROMPT_KEYS};
use crate::tasks::import::case::{Case, IS_A_CONVERSATION, Reading};
use crate::tasks::import::checks::{ABSENT, PRESENT, Searched, literal, searches};
use crate::tasks::import::inputs;
use crate::tasks::import::node::Node;
use crate::tasks::import::origin::Origin;
use crate::tasks::task_name;

const PRESENT_KEYS: [&str; 4] =
    ["must_contain", "should_contain", "expected_contains", "output_contains"];
const ABSENT_KEYS: [&str; 4] =
    ["must_not_contain", "should_not_contain", "expected_not_contains", "output_not_contains"];
/// The keys of what the agent must not do, in prose.
const FORBIDDEN_KEYS: [&str; 4] = ["must_not", "should_not", "anti_patterns", "forbidden_behavior"];

pub fn read(file: &mut File) {
    let (root, origin) = (file.root, file.origin);
    for eval in evals::entries(root.peek()).iter().map(|entry| root.to(entry)) {
        file.add(title(eval), eval, |case| fill(eval, origin, case));
    }
}

/// Its name, or else its id. A name without Latin letters gives no folder name.
fn title(eval: Node) -> Option<String> {
    let id = eval.any(&["id", "eval_id"]);
    let id = id.number().map(|number| format!("eval-{number}")).or_else(|| id.text());
    let names = ["name", "eval_name", "slug", "title"].map(|key| eval.get(key).text());
    names.into_iter().flatten().find(|name| !task_name(name, "").is_empty()).or(id)
}

fn fill(eval: Node, origin: &Origin, case: &mut Case) -> Reading {
    case.skill_names.extend(eval.get("expected_skill").peek().label());
    set_prompt(eval.any(&PROMPT_KEYS).or(eval.any(&["messages", "turns"])), case)?;
    case.set_timeout(eval.any(&["timeout_seconds", "timeout_sec"]).number());
    inputs::add(eval, origin, case)?;

    for assertion in ASSERTION_KEYS.into_iter().flat_map(|key| eval.get(key).items()) {
        assertions::add(assertion, case);
    }
    for holder in [eval, eval.get("expected")] {
        for (keys, counts) in [(PRESENT_KEYS, PRESENT), (ABSENT_KEYS, ABSENT)] {
            let texts = holder.any(&keys);
            let checks = searches(texts, &Searched::Reply, counts, |text| literal(text, "i"));
            case.add_checks(keys[0], Ok(checks));
        }
    }
    for text in FORBIDDEN_KEYS.into_iter().flat_map(|key| eval.get(key).texts()) {
        case.add_assertion(&format!("This is not true of the result: {text}"));
    }
    add_answer(eval, case);
    Ok(())
}

/// A prompt is a text, or a conversation of one message.
fn set_prompt(prompt: Node, case: &mut Case) -> Reading {
    match prompt.items().collect::<Vec<_>>()[..] {
        [] => case.set_prompt(prompt),
        [message] if message.get("role").exists() => {
            case.prompt = content_text(&message.take()["content"]);
            Ok(())
        }
        [message] => case.set_prompt(message.any(&PROMPT_KEYS).or(message)),
        _ => Err(IS_A_CONVERSATION.to_owned()),
    }
}

/// A `ground_truth` is always graded. skill-creator only shows its `expected_output` to a person,
/// so that is graded only where nothing else is.
fn add_answer(eval: Node, case: &mut Case) {
    let answer = if case.is_graded() { eval.get("ground_truth") } else { eval.any(&ANSWER_KEYS) };
    match answer.text() {
        Some(text) => case.add_described_result(&text),
        None => answer.texts().iter().for_each(|statement| case.add_assertion(statement)),
    }
}
