//! A loopback server of chat completions, for what only an agent with tools can show.

use std::sync::Arc;

use serde_json::{Value, json};

pub struct ModelServer(Arc<tiny_http::Server>);

impl ModelServer {
    /// `answer` maps a request to the model that answered and its message.
    pub fn start(mut answer: impl FnMut(&Value) -> (String, Value) + Send + 'static) -> Self {
        let server = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let serving = server.clone();
        std::thread::spawn(move || {
            for mut request in serving.incoming_requests() {
                let (model, message) =
                    answer(&serde_json::from_reader(request.as_reader()).unwrap_or_default());
                let usage = json!({"prompt_tokens": 1000, "completion_tokens": 100});
                let body = json!({"model": model, "choices": [{"message": message, "finish_reason": "stop"}], "usage": usage});
                let _ = request.respond(tiny_http::Response::from_string(body.to_string()));
            }
        });
        Self(server)
    }

    /// The `agent:` line of a claim that uses this server.
    pub fn agent(&self) -> String {
        format!(
            "agent: {{kind: openai, models: [m], base_url: \"http://{}/v1\"}}",
            self.0.server_addr()
        )
    }
}

impl Drop for ModelServer {
    fn drop(&mut self) {
        self.0.unblock();
    }
}

pub fn say(text: &str) -> Value {
    json!({"role": "assistant", "content": text})
}
