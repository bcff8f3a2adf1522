//! Our side of version 1 of the protocol: JSON-RPC, with one message on each line.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};

use super::updates::Updates;
use crate::base::json::Loose;
use crate::base::text;
use crate::format::transcript::{Ending, Outage};
use crate::runner::agent::ending;
use crate::runner::agent::programs::reading::{Output, Reading};
use crate::runner::sandbox::{Input, Termination};

const VERSION: u64 = 1;
const SIGN_IN_NEEDED: i64 = -32000;
const NO_SUCH_METHOD: i64 = -32601;

/// Where the conversation stands after a message from the agent.
#[derive(Debug, PartialEq)]
pub enum Progress {
    Working,
    /// The session is open for its first prompt.
    Ready,
    /// A turn is over, or the session could not be opened.
    Ended(Ending),
}

/// The request whose answer is awaited.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    Initialize,
    NewSession,
    Prompt,
}

impl Step {
    fn method(self) -> &'static str {
        match self {
            Self::Initialize => "initialize",
            Self::NewSession => "session/new",
            Self::Prompt => "session/prompt",
        }
    }
}

pub struct Client {
    input: Input,
    /// The workspace, as the agent sees it.
    folder: String,
    step: Step,
    /// The id of the latest request.
    id: u64,
    session_id: Value,
    updates: Updates,
    /// The slugs of the commands that the agent has offered, among which are its skills.
    commands: BTreeSet<String>,
    usage: Value,
    is_copilot: bool,
}

impl Client {
    /// Greets the agent. It is offered no files and no terminal, so it uses its own, in the sandbox.
    pub fn start(input: Input, folder: &Path) -> Self {
        let mut client = Self {
            input,
            folder: folder.to_string_lossy().into_owned(),
            step: Step::Initialize,
            id: 0,
            session_id: Value::Null,
            updates: Updates::default(),
            commands: BTreeSet::new(),
            usage: Value::Null,
            is_copilot: false,
        };
        let about = json!({"name": "sugarpill", "version": env!("CARGO_PKG_VERSION")});
        let hello =
            json!({"protocolVersion": VERSION, "clientCapabilities": {}, "clientInfo": about});
        client.ask(Step::Initialize, hello);
        client
    }

    pub fn prompt(&mut self, text: &str) {
        let prompt = json!([{"type": "text", "text": text}]);
        self.ask(Step::Prompt, json!({"sessionId": self.session_id, "prompt": prompt}));
    }

    /// Takes one line of the agent's output. A line that is no message is left for the log.
    pub fn receive(&mut self, line: &[u8], reading: &mut Reading) -> Progress {
        let Ok(message) = serde_json::from_slice::<Value>(line) else { return Progress::Working };
        match (message["method"].as_str(), message.get("id")) {
            (Some(method), Some(id)) => self.answer(method, id, &message["params"], reading),
            (Some("session/update"), None) => self.update(&message["params"], reading),
            (None, Some(id)) if *id == self.id => return self.conclude(&message, reading),
            _ => {}
        }
        Progress::Working
    }

    /// Records what was under way when the agent's process ended. If it never got as far as a
    /// prompt, that is a fault of the set-up.
    pub fn cut_off(&mut self, output: &Output, reading: &mut Reading) -> Option<Ending> {
        self.updates.flush(reading);
        (self.step != Step::Prompt && output.exit != Termination::Interrupted).then(|| {
            let said = ending::last_words(output.exit, &output.log);
            ending::void(
                Outage::Setup,
                &format!("no answer to ACP's `{}`: {said}", self.step.method()),
            )
        })
    }

    /// Whether the agent has listed its commands, and this is not among them.
    pub fn lacks_command(&self, slug: &str) -> bool {
        !self.commands.is_empty() && !self.commands.contains(slug)
    }

    /// The tokens that came with the end of the latest turn. Each agent means something else by them.
    pub fn usage(&self) -> &Value {
        &self.usage
    }

    fn ask(&mut self, step: Step, params: Value) {
        (self.step, self.id) = (step, self.id + 1);
        self.send(json!({"id": self.id, "method": step.method(), "params": params}));
    }

    fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.input.send(format!("{message}\n"));
    }

    /// Allows whatever the agent asks leave for, since the sandbox is the limit.
    fn answer(&mut self, method: &str, id: &Value, params: &Value, reading: &mut Reading) {
        if method != "session/request_permission" {
            let error = json!({"code": NO_SUCH_METHOD, "message": "Method not found"});
            return self.send(json!({"id": id, "error": error}));
        }
        self.updates.describe(&params["toolCall"]);
        let offered = |kind: &str| params["options"].items().iter().find(|it| it["kind"] == kind);
        let outcome = match offered("allow_once").or(offered("allow_always")) {
            Some(option) => json!({"outcome": "selected", "optionId": option["optionId"]}),
            None => {
                reading.session.summary.permission_denials += 1;
                json!({"outcome": "cancelled"})
            }
        };
        self.send(json!({"id": id, "result": {"outcome": outcome}}));
    }

    fn update(&mut self, params: &Value, reading: &mut Reading) {
        let update = &params["update"];
        let commands = update["availableCommands"].items().iter();
        self.commands.extend(commands.map(|command| text::slug(command.text("/name"))));
        // Copilot CLI sends its own notices, such as of a retry, as if the model had said them.
        let text = update.text("/content/text");
        if self.is_copilot && text.starts_with("Info: ") && text.split(' ').count() > 3 {
            reading.keep(update);
        } else if self.step == Step::Prompt {
            self.updates.take(update, reading);
        }
    }

    fn conclude(&mut self, response: &Value, reading: &mut Reading) -> Progress {
        self.updates.flush(reading);
        let result = &response["result"];
        if response["error"].is_object() {
            reading.keep(response);
            return Progress::Ended(self.ending_of(&response["error"]));
        }
        match self.step {
            Step::Initialize if result["protocolVersion"] != VERSION => {
                let theirs = &result["protocolVersion"];
                let fault = format!("the agent speaks version {theirs} of ACP, and not {VERSION}");
                Progress::Ended(ending::void(Outage::Setup, &fault))
            }
            Step::Initialize => {
                self.is_copilot = result["agentInfo"]["name"] == "Copilot";
                reading.keep(&json!({"agentInfo": result["agentInfo"]}));
                self.ask(Step::NewSession, json!({"cwd": self.folder, "mcpServers": []}));
                Progress::Working
            }
            Step::NewSession => {
                self.session_id = result["sessionId"].clone();
                Progress::Ready
            }
            Step::Prompt => {
                reading.keep(result);
                self.usage = result["usage"].clone();
                Progress::Ended(match result.text("/stopReason") {
                    "end_turn" => Ending::Finished,
                    "max_tokens" | "max_turn_requests" => Ending::TurnLimit,
                    "refusal" => ending::refused("the agent reports that the model refused"),
                    other => {
                        ending::crashed(&format!("the agent stopped for the reason `{other}`"))
                    }
                })
            }
        }
    }

    fn ending_of(&self, error: &Value) -> Ending {
        let data = error.get("data").map(Value::to_string).unwrap_or_default();
        let said = format!("{} {data}", error.text("/message"));
        if error["code"] == SIGN_IN_NEEDED {
            return ending::void(Outage::SignIn, &said);
        }
        if self.step != Step::Prompt {
            return ending::void(
                Outage::Setup,
                &format!("`{}` failed: {said}", self.step.method()),
            );
        }
        let status = error["code"].as_u64().filter(|code| (400..600).contains(code));
        match ending::of_api_error(status, &said) {
            // After some work, an error with no sign of an outage is the agent's own.
            Ending::Void { cause: Outage::Infrastructure, .. } if self.updates.has_called() => {
                ending::crashed(&said)
            }
            ending => ending,
        }
    }
}
