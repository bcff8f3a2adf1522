//! The model APIs that the proxy knows, told apart by a request's path.

const VERSIONS: [&str; 3] = ["/v1beta", "/v1alpha", "/v1"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Anthropic,
    /// OpenAI's newer API.
    Responses,
    /// OpenAI's chat completions, which most other servers speak too.
    Chat,
    Gemini,
}

/// One of the paths that are forwarded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operation<'a> {
    pub dialect: Dialect,
    /// The model, where the path names it and not the body.
    pub model: Option<&'a str>,
    /// Counting tokens is free, and is not a turn.
    pub is_free: bool,
    pub always_streams: bool,
}

impl<'a> Operation<'a> {
    pub fn of(path: &'a str) -> Option<Self> {
        let path = VERSIONS.iter().find_map(|version| path.strip_prefix(version)).unwrap_or(path);
        let paid = |dialect| Self { dialect, model: None, is_free: false, always_streams: false };
        Some(match path {
            "/messages" => paid(Dialect::Anthropic),
            "/messages/count_tokens" => Self { is_free: true, ..paid(Dialect::Anthropic) },
            "/responses" => paid(Dialect::Responses),
            "/chat/completions" => paid(Dialect::Chat),
            _ => {
                let (model, method) = path.strip_prefix("/models/")?.split_once(':')?;
                let is_plain =
                    model.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
                let gemini = Self { model: Some(model), ..paid(Dialect::Gemini) };
                match method {
                    _ if !is_plain => return None,
                    "generateContent" => gemini,
                    "streamGenerateContent" => Self { always_streams: true, ..gemini },
                    "countTokens" => Self { is_free: true, ..gemini },
                    _ => return None,
                }
            }
        })
    }
}
