//! promptfoo's configuration: templates of prompts, and tests that fill in their variables.
//!
//! Its prompts are often the arms of a comparison. A study has its own arms, so one prompt is taken.

use minijinja::Environment;
use minijinja::value::Serde;
use serde_json::{Map, Value};

use super::{File, promptfoo_assertions};
use crate::base::json::{Loose, content_text};
use crate::format::skill::is_main_file;
use crate::tasks::import::case::{Case, Reading};
use crate::tasks::import::node::{Node, Parsed};
use crate::tasks::import::origin::Origin;

pub const FILE_PREFIX: &str = "file://";
/// The variables that hold the request, where a script makes the prompt.
const REQUESTS: [&str; 8] =
    ["task", "prompt", "request", "question", "query", "message", "input", "user_input"];
const TITLE_WORDS: usize = 8;

/// A test's variables.
pub struct Variables(pub Map<String, Value>);

pub fn read(file: &mut File) {
    let (root, origin) = (file.root, file.origin);
    let template = template(file);
    let defaults = root.get("defaultTest");
    let included = path_in(defaults).map(|path| {
        let real = origin.resolve(&path, &[&origin.folder])?;
        Parsed::read(&real).map_err(|error| error.to_string())
    });
    let defaults = match &included {
        Some(Ok(document)) => document.root(),
        Some(Err(fault)) => return file.add_unreadable("defaultTest", fault.clone()),
        None => defaults,
    };
    let add = |file: &mut File, test: Node| {
        file.add(title(test), test, |case| {
            fill([defaults, test], template.as_deref(), origin, case)
        });
    };
    for test in root.get("tests").items() {
        match test.text() {
            Some(path) if path.to_lowercase().ends_with(".csv") => {
                file.add_unreadable(&path, "tests in a CSV file are not read".to_owned());
            }
            Some(path) => file.add_included(path.trim_start_matches(FILE_PREFIX), |file, tests| {
                tests.items().for_each(|test| add(file, test));
            }),
            None => add(file, test),
        }
    }
}

/// The path in a value such as `file://tests.yaml`.
fn path_in(node: Node) -> Option<String> {
    let path = node.peek().as_str()?.strip_prefix(FILE_PREFIX)?;
    node.take();
    Some(path.to_owned())
}

/// The shortest of the prompts that are text, since a longer one has the skill in it.
fn template(file: &mut File) -> Option<String> {
    let prompts: Vec<Node> = file.root.get("prompts").items().collect();
    let text_of = |prompt: &Node| {
        let written = prompt.any(&["raw", "id"]).or(*prompt).text()?;
        let Some(path) = written.strip_prefix(FILE_PREFIX) else { return Some(written) };
        let text = file.origin.text(path).ok()?;
        match path.rsplit('.').next()? {
            "txt" | "md" | "j2" => Some(text),
            "json" | "yaml" | "yml" => last_request(&text, path),
            _ => None,
        }
    };
    let shortest = prompts.iter().filter_map(text_of).min_by_key(String::len);
    file.root.get("prompts").take();
    file.read.notes.extend(
        match (&shortest, prompts.len()) {
            (None, 1..) => {
                Some("no prompt is a text that can be read, so each task is a variable's")
            }
            (Some(_), 2..) => Some("only the shortest of its prompts is read"),
            _ => None,
        }
        .map(str::to_owned),
    );
    shortest
}

/// The user's last message in a chat. Its system message is where the skill goes.
fn last_request(chat: &str, path: &str) -> Option<String> {
    let messages = crate::format::skill::evals::parse(path.as_ref(), chat).ok()?;
    let request = messages.items().iter().rfind(|message| message["role"] == "user")?;
    Some(content_text(&request["content"]))
}

fn title(test: Node) -> Option<String> {
    let request = || test.get("vars").any(&REQUESTS).peek().label();
    let opening =
        |text: String| text.split_whitespace().take(TITLE_WORDS).collect::<Vec<_>>().join(" ");
    test.get("description").text().or_else(|| request().map(opening))
}

/// `tests` are `defaultTest` and the test itself.
fn fill(tests: [Node; 2], template: Option<&str>, origin: &Origin, case: &mut Case) -> Reading {
    if tests.iter().any(|test| test.get("options").get("transform").exists()) {
        return Err("a script changes its output before it is graded".to_owned());
    }
    let variables = Variables::read(tests, origin, case)?;
    case.prompt = match template {
        Some(template) => variables.render(template)?,
        None => variables.request().ok_or("a script makes its prompt")?,
    };
    for assertion in tests.iter().flat_map(|test| test.get("assert").items()) {
        promptfoo_assertions::add(assertion, &variables, origin, case);
    }
    Ok(())
}

impl Variables {
    fn read(tests: [Node; 2], origin: &Origin, case: &mut Case) -> Result<Self, String> {
        let mut variables = Map::new();
        for (name, variable) in tests.iter().flat_map(|test| test.get("vars").fields()) {
            let value = match (path_in(variable), variable.take()) {
                (Some(path), _) if is_main_file(&path) => {
                    case.notes.push(format!("`{name}` is left empty: it is the skill's text"));
                    "".into()
                }
                (Some(path), _) if [".js", ".py"].iter().any(|it| path.ends_with(it)) => {
                    return Err(format!("a script makes its variable `{name}`"));
                }
                (Some(path), _) => origin.text(&path)?.trim().into(),
                // promptfoo makes a test of each text of such a list.
                (None, Value::Array(texts)) if texts.first().is_some_and(Value::is_string) => {
                    let is_choice = REQUESTS.contains(&name);
                    case.notes
                        .extend(is_choice.then(|| format!("only the first `{name}` is read")));
                    if is_choice { texts[0].clone() } else { texts.clone().into() }
                }
                (None, value) => value.clone(),
            };
            variables.insert(name.to_owned(), value);
        }
        Ok(Self(variables))
    }

    pub fn render(&self, template: &str) -> Result<String, String> {
        let rendered = Environment::new().render_str(template, Serde(&self.0));
        rendered.map_err(|cause| format!("its template cannot be filled in: {cause}"))
    }

    fn request(&self) -> Option<String> {
        REQUESTS.iter().find_map(|name| self.0.get(*name)?.label())
    }
}
