//! From messages to tokens and back, by the model's own chat template.

use std::path::PathBuf;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, ErrorKind};
use serde_json::{Value, json};
use tokenizers::Tokenizer;

use super::Config;
use crate::base::files;
use crate::error::{Error, Result};
use crate::runner::agent::local::source::{
    CHAT_TEMPLATE, GENERATION_CONFIG, ModelFiles, TOKENIZER, TOKENIZER_CONFIG, damaged, read_json,
};

pub struct Chat {
    tokenizer: Tokenizer,
    templates: Environment<'static>,
    /// The file that holds the template.
    path: PathBuf,
    /// `bos_token` and the like, by name.
    markers: Value,
    special_tokens: Vec<String>,
    /// Any of these ends a reply.
    pub end_tokens: Vec<u32>,
}

#[derive(Clone)]
pub struct Prompt {
    pub tokens: Vec<u32>,
    /// How many of them come before the task, and so are the same for every run of the arm.
    pub shared: usize,
}

impl Chat {
    pub fn read(files: &ModelFiles, config: &Config) -> Result<Self> {
        let settings_path = files.folder.join(TOKENIZER_CONFIG);
        let settings: Value = read_json(&settings_path)?;
        let (template, path) = match files.optional(CHAT_TEMPLATE) {
            Some(path) => (Some(files::read_text(&path)?), path),
            None => (default_template(&settings["chat_template"]), settings_path),
        };
        let template = template.ok_or_else(|| {
            Error::new("the model has no chat template, so it is not a chat model")
                .at(&path)
                .help("use its instruction-tuned version, whose name often ends in `-Instruct`")
        })?;
        let templates = compile(template).map_err(|cause| unusable(cause).at(&path))?;

        let tokenizer_path = files.folder.join(TOKENIZER);
        let mut tokenizer = Tokenizer::from_file(&tokenizer_path)
            .map_err(|cause| damaged(&tokenizer_path, cause))?;
        tokenizer
            .with_padding(None)
            .with_truncation(None)
            .map_err(|cause| damaged(&tokenizer_path, cause))?;
        let added = tokenizer.get_added_tokens_decoder().into_values();
        let special_tokens =
            added.filter(|token| token.special).map(|token| token.content).collect();

        let marker = |name| settings[name].as_str().or(settings[name]["content"].as_str());
        let generation = files.optional(GENERATION_CONFIG);
        let generation: Value =
            generation.map(|path| read_json(&path)).transpose()?.unwrap_or_default();
        let end_tokens = [&config.eos_token_id, &generation["eos_token_id"]]
            .into_iter()
            .flat_map(|ids| ids.as_array().map_or(std::slice::from_ref(ids), Vec::as_slice))
            .filter_map(|id| u32::try_from(id.as_u64()?).ok())
            .chain(marker("eos_token").and_then(|token| tokenizer.token_to_id(token)))
            .collect();
        let markers = ["bos_token", "eos_token", "pad_token", "unk_token"]
            .into_iter()
            .map(|name| (name, marker(name).unwrap_or_default()))
            .collect();

        let chat = Self { tokenizer, templates, path, markers, special_tokens, end_tokens };
        chat.check_that_it_shows_both_messages()?;
        Ok(chat)
    }

    /// Refuses a template that drops the system message, which would make every arm the same.
    fn check_that_it_shows_both_messages(&self) -> Result<()> {
        let (system, user) = ("the rules of the arm", "the words of the task");
        let (with, without) = (self.render(Some(system), user)?, self.render(None, user)?);
        if with.contains(system) && with.contains(user) && without.contains(user) {
            return Ok(());
        }
        Err(unusable("it leaves out the system message or the user's").at(&self.path))
    }

    pub fn prompt(&self, system: Option<&str>, user: &str) -> Result<Prompt> {
        let encode = |user| {
            let encoding = self.tokenizer.encode_fast(self.render(system, user)?, false);
            Ok::<_, Error>(encoding.map_err(|cause| damaged(&self.path, cause))?.get_ids().to_vec())
        };
        let (tokens, frame) = (encode(user)?, encode("")?);
        let common = tokens.iter().zip(&frame).take_while(|(own, framing)| own == framing).count();
        // The last token is always read afresh, since the reply starts from its output.
        Ok(Prompt { shared: common.min(tokens.len().saturating_sub(1)), tokens })
    }

    pub fn text(&self, tokens: &[u32]) -> Result<String> {
        self.tokenizer.decode(tokens, true).map_err(|cause| damaged(&self.path, cause))
    }

    fn render(&self, system: Option<&str>, user: &str) -> Result<String> {
        let message = |role, text| json!({"role": role, "content": self.inert(text)});
        let system = system.map(|text| message("system", text));
        let mut context = self.markers.clone();
        context["messages"] = system.into_iter().chain([message("user", user)]).collect();
        context["add_generation_prompt"] = true.into();
        let template = self.templates.get_template(CHAT_TEMPLATE);
        template
            .and_then(|template| template.render(Serde(&context)))
            .map_err(|cause| unusable(cause).at(&self.path))
    }

    /// Breaks up special tokens with a zero-width space, so that a quoted `<|im_end|>` ends no message.
    fn inert(&self, text: &str) -> String {
        self.special_tokens.iter().fold(text.to_owned(), |text, token| {
            let mut rest = token.chars();
            match rest.next() {
                Some(first) => text.replace(token, &format!("{first}\u{200b}{}", rest.as_str())),
                None => text,
            }
        })
    }
}

/// Picks the default from `chat_template`, which holds one template or a list of named ones.
fn default_template(templates: &Value) -> Option<String> {
    let named = || templates.as_array()?.iter().find(|named| named["name"] == "default");
    templates.as_str().or_else(|| named()?["template"].as_str()).map(str::to_owned)
}

/// Compiles a template with the settings and the function that Transformers gives it.
fn compile(template: String) -> Result<Environment<'static>, minijinja::Error> {
    let mut templates = Environment::new();
    templates.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    templates.add_function("raise_exception", |message: String| {
        Err::<String, _>(minijinja::Error::new(ErrorKind::InvalidOperation, message))
    });
    templates.add_template_owned(CHAT_TEMPLATE, template)?;
    Ok(templates)
}

fn unusable(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("the `local` agent cannot use this chat template: {cause}"))
        .help("choose another model, or serve this one and use the `openai` agent")
}
