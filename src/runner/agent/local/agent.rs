//! The `local` agent: a run is one chat of two messages.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::OnceLock;

use super::model::{Chat, Config, Engine, Llama, Request, Schedule, Stop};
use super::source::{ModelFiles, ModelSource};
use crate::base::files::{self, Digest};
use crate::error::{Error, Result};
use crate::format::pricing::Tokens;
use crate::format::study::lock::ModelPins;
use crate::format::study::terms::{AgentSpec, Program};
use crate::format::transcript::{Ending, Event, Outage, Summary};
use crate::runner::agent::{Agent, Job, Session};

const RULES_FILE: &str = "AGENTS.md";
/// Set to 1, it answers one run at a time and reuses nothing: the baseline of the benchmark.
const PLAIN_VARIABLE: &str = "SUGARPILL_LOCAL_PLAIN";

/// The digest of each file of a model, which is downloaded if need be and must be one that can run.
pub fn pin(model: &str, collection_root: &Path) -> Result<BTreeMap<String, Digest>> {
    let model = Model::read(ModelSource::parse(model, collection_root)?.files()?)?;
    Llama::check(&model.config, &model.files)?;
    model.files.digests()
}

/// Opens the study's models. One with no pinned digests, as in a pilot, is taken as it is.
pub fn open(spec: &AgentSpec, pins: &ModelPins, collection_root: &Path) -> Result<Box<dyn Agent>> {
    let Program::Local { temperature, max_tokens } = spec.program else {
        return Err(Error::new(format!("`{}` is not the `local` agent", spec.kind())));
    };
    let mut models = BTreeMap::new();
    for name in &spec.models {
        let source = ModelSource::parse(name, collection_root)?;
        let files = match pins.get(name) {
            Some(pins) => source.pinned_files(pins)?,
            None => source.files()?,
        };
        models.insert(name.clone(), Model::read(files)?);
    }
    let plain = std::env::var_os(PLAIN_VARIABLE).is_some_and(|value| value == "1");
    let schedule = if plain { Schedule::PLAIN } else { Schedule::BATCHED };
    Ok(Box::new(Local { models, temperature, max_tokens: max_tokens as usize, schedule }))
}

struct Local {
    models: BTreeMap<String, Model>,
    temperature: f64,
    max_tokens: usize,
    schedule: Schedule,
}

struct Model {
    files: ModelFiles,
    config: Config,
    chat: Chat,
    /// Started by the first run, since the weights take seconds and gigabytes to load.
    engine: OnceLock<Result<Engine>>,
}

impl Model {
    fn read(files: ModelFiles) -> Result<Self> {
        let config = Config::read(&files.folder)?;
        let chat = Chat::read(&files, &config)?;
        Ok(Self { files, config, chat, engine: OnceLock::new() })
    }

    fn engine(&self, schedule: Schedule) -> Result<&Engine> {
        let start = || Ok(Engine::start(Llama::load(&self.config, &self.files)?, schedule));
        self.engine.get_or_init(start).as_ref().map_err(Error::clone)
    }
}

impl Agent for Local {
    fn run(&self, job: &Job) -> Result<Session> {
        let model = self.models.get(job.model).ok_or_else(|| {
            Error::new(format!("`{}` is not one of the study's models", job.model))
        })?;
        let rules = job.workspace.join(RULES_FILE);
        let system = rules.is_file().then(|| files::read_text(&rules)).transpose()?;
        let system = system.as_deref().map(str::trim).filter(|text| !text.is_empty());
        let prompt = model.chat.prompt(system, job.prompt.trim())?;
        let (input, context) = (prompt.tokens.len(), model.config.max_position_embeddings);
        if input >= context {
            // The model never saw its arm, so this is not the skill's failure.
            let detail = format!(
                "the rules and the prompt are {input} tokens, and the model's context is {context}"
            );
            let ending = Ending::Void { cause: Outage::Setup, detail };
            return Ok(Session {
                summary: Summary { ending, ..Summary::default() },
                ..Session::default()
            });
        }

        let engine = model.engine(self.schedule)?;
        let answer = engine.answer(Request {
            prompt,
            max_tokens: self.max_tokens.min(context - input),
            end_tokens: model.chat.end_tokens.clone(),
            temperature: self.temperature,
            seed: job.seed,
            timeout: job.timeout,
        })?;

        let reply = model.chat.text(&answer.tokens)?;
        let mut events = vec![Event::Message { text: reply.clone() }];
        if answer.stop == Stop::Length {
            events.push(Event::Log { text: format!("cut off at {} tokens", answer.tokens.len()) });
        }
        let ending = match answer.stop {
            // A reply that was cut off is still the reply, and the grader decides.
            Stop::Ended | Stop::Length => Ending::Finished,
            Stop::TimedOut => Ending::TimedOut,
            Stop::Interrupted => {
                Ending::Void { cause: Outage::Interrupted, detail: "sugarpill was stopped".into() }
            }
        };
        // Which run finds its prefix cached is luck, so all input counts as fresh.
        let output = answer.tokens.len() as u64;
        let tokens = Tokens { fresh_input: input as u64, output, ..Tokens::default() };
        let summary = Summary {
            ending,
            reply,
            tokens: Some(tokens),
            reported_cost_usd: Some(0.0),
            turns: Some(1),
            served_model: Some(job.model.to_owned()),
            ..Summary::default()
        };
        Ok(Session { events, summary, ..Session::default() })
    }

    fn version(&self) -> Option<String> {
        // The last release that changed its answers, so that an upgrade does not stop a study.
        Some("sugarpill 0.1.0".into())
    }

    fn default_jobs(&self) -> usize {
        self.schedule.sequences
    }
}
