//! The ChatGPT sign-in that `codex login` keeps in the user's home.
//!
//! A refresh token works only once, so a run that used it would sign the user out. Each run gets the
//! access token alone, in the form in which Codex takes tokens that another program manages.

use std::path::PathBuf;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

use crate::base::files;
use crate::base::json::Loose;
use crate::runner::agent::grants::variable;

pub struct ChatGpt {
    pub access_token: String,
    account_id: Value,
}

impl ChatGpt {
    pub const NAME: &str = "your ChatGPT sign-in";

    /// The sign-in as it is now, if there is one.
    pub fn read() -> Option<Self> {
        let own_folder = variable("CODEX_HOME").map(PathBuf::from);
        let folder = own_folder.or_else(|| Some(std::env::home_dir()?.join(".codex")))?;
        Self::parse(&files::read_text(&folder.join("auth.json")).ok()?)
    }

    fn parse(text: &str) -> Option<Self> {
        let stored: Value = serde_json::from_str(text).ok()?;
        let token = Some(stored.text("/tokens/access_token")).filter(|token| !token.is_empty())?;
        Some(Self {
            access_token: token.into(),
            account_id: stored["tokens"]["account_id"].clone(),
        })
    }

    /// Whether the access token says that its time is over.
    pub fn has_expired(&self) -> bool {
        let claims = self.access_token.split('.').nth(1).unwrap_or_default();
        let claims = BASE64_URL_SAFE_NO_PAD.decode(claims).unwrap_or_default();
        let claims: Value = serde_json::from_slice(&claims).unwrap_or_default();
        claims["exp"].as_i64().is_some_and(|end| end <= jiff::Timestamp::now().as_second())
    }

    /// The `auth.json` of a run.
    pub fn for_a_run(&self) -> String {
        let tokens = json!({
            "id_token": self.access_token,
            "access_token": self.access_token,
            "refresh_token": "",
            "account_id": self.account_id,
        });
        let now = jiff::Timestamp::now().to_string();
        json!({"auth_mode": "chatgptAuthTokens", "tokens": tokens, "last_refresh": now}).to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_gets_the_access_token_and_no_other_secret() {
        let tokens =
            json!({"id_token": "who", "access_token": "short-lived", "refresh_token": "lasting"});
        let stored = json!({"OPENAI_API_KEY": "billed", "tokens": tokens}).to_string();
        let given = ChatGpt::parse(&stored).unwrap().for_a_run();
        let has = ["short-lived", "lasting", "billed", "who"].map(|secret| given.contains(secret));
        assert_eq!(has, [true, false, false, false]);
        assert!(ChatGpt::parse(r#"{"OPENAI_API_KEY": "billed", "tokens": null}"#).is_none());
    }

    #[test]
    fn a_token_expires_when_it_says() {
        let has_expired = |end: u64| {
            let claims = BASE64_URL_SAFE_NO_PAD.encode(json!({"exp": end}).to_string());
            ChatGpt { access_token: format!("a.{claims}.c"), account_id: Value::Null }.has_expired()
        };
        assert_eq!([1_000, 9_000_000_000].map(has_expired), [true, false]);
    }
}
