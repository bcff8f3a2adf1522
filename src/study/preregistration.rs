//! `<study>.yaml`: the claim that a person writes, checked and turned into [`Terms`].

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::form::{self, AgentForm, ArmForm, Form, ScopeForm};
use super::rule::{self, Primary, Rule, Unit};
use super::terms::{
    AgentKind, AgentSpec, Comparison, Delivery, JudgeSpec, Program, Scope, SkillSource,
    TriggerPrompts,
};
use super::{StudyName, Terms};
use crate::collection::Collection;
use crate::error::{Error, Result};
use crate::files::{self, Digest, yaml::Document};
use crate::text;
use crate::trial::{MATCHED, OFF, ON, SHUFFLED, metric};

// Old claims are parsed again by `verify`, so these belong to version 1 of the format for good.
const DEFAULT_SEED: u64 = 1;
const DEFAULT_TIMEOUT_S: f64 = 600.0;
const DEFAULT_LOCAL_TOKENS: u32 = 256;
const DEFAULT_TRIGGER_TRIALS: u32 = 3;
const MAX_TRIALS: u32 = 10_000;

#[derive(Clone, Debug)]
pub struct Preregistration {
    pub terms: Terms,
    /// The file as it was read.
    pub bytes: Vec<u8>,
    path: PathBuf,
    text: String,
}

impl Preregistration {
    pub fn read(collection: &Collection, study: &StudyName) -> Result<Self> {
        let path = collection.path(study.claim_file());
        Self::parse(&path, &files::read(&path)?)
    }

    /// `path` is only for errors.
    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Self> {
        let text = files::decode(bytes).map_err(|error| error.at(path))?;
        let document = Document { path, text: &text };
        check_version(&document)?;
        let terms = Resolver(&document).terms(document.parse()?)?;
        Ok(Self { terms, bytes: bytes.to_vec(), path: path.to_owned(), text })
    }

    pub fn digest(&self) -> Digest {
        Digest::of(&self.bytes)
    }

    /// Places an error at the value that `keys` lead to.
    pub fn blame(&self, keys: &[&str], error: Error) -> Error {
        Document { path: &self.path, text: &self.text }.blame(keys, error)
    }
}

/// A newer format would otherwise be reported as a heap of unknown keys.
fn check_version(document: &Document) -> Result<()> {
    #[derive(serde::Deserialize)]
    struct Header {
        version: u32,
    }

    match document.parse::<Header>() {
        Ok(Header { version }) if version != 1 => Err(document.blame(
            &["version"],
            Error::new(format!("this release reads version 1, not {version}"))
                .help("write `version: 1`, or upgrade sugarpill"),
        )),
        _ => Ok(()),
    }
}

/// Fills in defaults, and blames each fault on its line.
struct Resolver<'a>(&'a Document<'a>);

impl Resolver<'_> {
    fn require(
        &self,
        holds: bool,
        keys: &[&str],
        fault: impl Into<String>,
        fix: impl Into<String>,
    ) -> Result<()> {
        if holds { Ok(()) } else { Err(self.0.blame(keys, Error::new(fault).help(fix))) }
    }

    fn terms(&self, form: Form) -> Result<Terms> {
        let claim = form.claim.trim().to_owned();
        self.require(
            !claim.is_empty(),
            &["claim"],
            "the claim is empty",
            "say in one sentence what the skill changes",
        )?;
        let trials = form.trials;
        self.require(
            (1..=MAX_TRIALS).contains(&trials),
            &["trials"],
            format!("{trials} is no number of trials"),
            "use 1 to 10000",
        )?;
        let agent = self.agent(&form.agent, &["agent"])?;
        let local = agent.kind() == AgentKind::Local;
        let delivery =
            form.delivery.unwrap_or(if local { Delivery::Rules } else { Delivery::Skill });
        self.require(
            !local || delivery == Delivery::Rules,
            &["delivery"],
            "the `local` agent has no tools to load a skill with",
            "write `delivery: rules`",
        )?;
        for (model, price) in &form.prices {
            let rates =
                [Some(price.input), Some(price.output), price.cache_read, price.cache_write];
            let sound = rates.into_iter().flatten().all(|rate| rate.is_finite() && rate >= 0.0);
            self.require(
                sound,
                &["prices", model],
                "a price cannot be negative",
                "give US dollars per million tokens",
            )?;
        }
        Ok(Terms {
            claim,
            skill: self.skill(&form)?,
            delivery,
            tasks: self.path(&form.tasks, &["tasks"])?,
            rule: self.rule(&form)?,
            trials,
            seed: form.seed.unwrap_or(DEFAULT_SEED),
            timeout_s: form.timeout.map_or(DEFAULT_TIMEOUT_S, |timeout| timeout.0),
            budget_usd: form.budget_usd.map(|budget| budget.0),
            compare: self.comparisons(&form, delivery)?,
            background: form
                .background
                .0
                .iter()
                .map(|path| self.path(path, &["background"]))
                .collect::<Result<_>>()?,
            scopes: self.scopes(&form)?,
            readings: self.readings(&form)?,
            judge: self.judge(&form)?,
            triggers: self.triggers(&form, delivery)?,
            agent,
            mechanism: form.mechanism.0,
            exclude: form.exclude.0,
            trigger: form.trigger,
            prices: form.prices,
        })
    }

    /// The same path however it was typed: `.\holdout\x\` is `holdout/x`.
    fn path(&self, typed: &str, keys: &[&str]) -> Result<String> {
        let path = files::normalise(Path::new(&typed.trim().replace('\\', "/")));
        self.require(
            !path.as_os_str().is_empty(),
            keys,
            "this names no file or folder",
            "give a path from the top of the collection",
        )?;
        Ok(path.to_string_lossy().into_owned())
    }

    fn skill(&self, form: &Form) -> Result<SkillSource> {
        match (&form.skill, &form.source) {
            (Some(path), None) => Ok(SkillSource::Path(self.path(path, &["skill"])?)),
            (None, Some(upstream)) => Ok(SkillSource::Audit(upstream.clone())),
            (Some(_), Some(_)) => Err(self.0.blame(
                &["source"],
                Error::new("`skill` and `source` both name the skill")
                    .help("keep `source` for an audit, or else `skill`"),
            )),
            (None, None) => Err(Error::new("missing key `skill`")
                .at(self.0.path)
                .line(1)
                .help("add `skill:` with the skill's folder")),
        }
    }

    fn rule(&self, form: &Form) -> Result<Rule> {
        let mut primary: Vec<Primary> = Vec::new();
        for (index, entry) in form.primary.0.iter().enumerate() {
            let (index, name) = (index.to_string(), metric_name(&entry.metric));
            let keys = |key| ["primary", index.as_str(), key];
            self.require(
                !name.is_empty(),
                &keys("metric"),
                "the metric has no name",
                text::suggest("", &metric::BUILT_IN),
            )?;
            self.require(
                name != metric::ACTIVATED,
                &keys("metric"),
                "`activated` cannot be primary: loading a skill is not a benefit",
                "list it under `secondary`",
            )?;
            self.require(
                primary.iter().all(|earlier| earlier.metric != name),
                &keys("metric"),
                format!("`{name}` is primary twice"),
                "keep one",
            )?;
            let judged = form.judge.as_ref().is_some_and(|judge| judge.preference.is_some());
            self.require(
                name != metric::PREFERENCE || judged,
                &keys("metric"),
                "`preference` needs a judge",
                "add `judge:` with an `agent` and a `preference` question",
            )?;
            let checked = Primary::new(&name, entry.direction, entry.minimum_effect, entry.among);
            primary.push(checked.map_err(|error| self.0.blame(&keys("minimum_effect"), error))?);
        }
        self.require(
            !primary.is_empty(),
            &["primary"],
            "there is no primary metric",
            "add one, with `metric`, `direction` and `minimum_effect`",
        )?;
        let (looks, most) = (form.looks.unwrap_or(1), rule::MAX_LOOKS.min(form.trials));
        let fault =
            format!("{looks} looks do not fit {}", text::count(form.trials as usize, "trial"));
        self.require((1..=most).contains(&looks), &["looks"], fault, format!("use at least 1 and at most {most}: a look follows a round of trials, and there are at most 5"))?;
        Ok(Rule {
            primary,
            secondary: form.secondary.0.iter().map(|entry| metric_name(&entry.0.metric)).collect(),
            alpha: rule::check_alpha(form.alpha.unwrap_or(rule::DEFAULT_ALPHA))
                .map_err(|error| self.0.blame(&["alpha"], error))?,
            accuracy_margin: form.accuracy_margin.unwrap_or(rule::DEFAULT_ACCURACY_MARGIN),
            looks,
            unit: form.unit.unwrap_or(Unit::Block),
        })
    }

    fn scopes(&self, form: &Form) -> Result<BTreeMap<String, Scope>> {
        let primary = form
            .primary
            .0
            .iter()
            .enumerate()
            .map(|(index, entry)| ("primary", index, entry.scope()));
        let secondary = form
            .secondary
            .0
            .iter()
            .enumerate()
            .map(|(index, entry)| ("secondary", index, entry.0.clone()));
        let mut scopes = BTreeMap::new();
        for (list, index, ScopeForm { metric: name, include, exclude }) in primary.chain(secondary)
        {
            let (name, scope) =
                (metric_name(&name), Scope { include: include.0, exclude: exclude.0 });
            if scope == Scope::default() {
                continue;
            }
            let keys = [list, &index.to_string()];
            let counts_files =
                [metric::LINES_ADDED, metric::FILES_CREATED].contains(&name.as_str());
            self.require(
                counts_files,
                &keys,
                format!("`{name}` takes no `include` or `exclude`"),
                "only `lines_added` and `files_created` do",
            )?;
            scope.matcher().map_err(|error| self.0.blame(&keys, error))?;
            self.require(
                !scopes.contains_key(&name),
                &keys,
                format!("`{name}` has two sets of globs"),
                "keep one",
            )?;
            scopes.insert(name, scope);
        }
        Ok(scopes)
    }

    fn agent(&self, form: &AgentForm, at: &[&str]) -> Result<AgentSpec> {
        use AgentKind::*;
        let keys = |key| [at, &[key]].concat();
        let kind = form.kind;
        let options: [(&str, bool, &[AgentKind]); 6] = [
            ("run", form.run.is_some(), &[Command]),
            ("temperature", form.temperature.is_some(), &[Openai, Local]),
            ("max_tokens", form.max_tokens.is_some(), &[Openai, Local]),
            ("skill_descriptions", form.skill_descriptions.is_some(), &[Codex]),
            ("max_turns", form.max_turns.is_some(), &[ClaudeCode, Codex, Gemini, Opencode, Openai]),
            ("base_url", form.base_url.is_some(), &[ClaudeCode, Codex, Gemini, Opencode, Openai]),
        ];
        for (key, given, kinds) in options {
            self.require(
                !given || kinds.contains(&kind),
                &keys(key),
                format!("the `{kind}` agent takes no `{key}`"),
                "remove it, or change `kind`",
            )?;
        }
        let models = &form.models.0;
        let named = !models.is_empty() && models.iter().all(|model| !model.trim().is_empty());
        self.require(
            named,
            &keys("models"),
            "no model is named",
            "write `models: [NAME]`; a `command` agent takes any label",
        )?;
        let repeated =
            models.iter().enumerate().any(|(index, model)| models[..index].contains(model));
        self.require(!repeated, &keys("models"), "a model is listed twice", "keep one")?;
        let variables = form.env.0.iter().all(|name| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        });
        self.require(
            variables,
            &keys("env"),
            "`env` lists the names of variables, not their values",
            "write `env: [NAME]`, and export the value, since this file is published",
        )?;
        let signed_in = form
            .base_url
            .as_deref()
            .is_some_and(|url| url.split('/').nth(2).is_some_and(|host| host.contains('@')));
        self.require(
            !signed_in,
            &keys("base_url"),
            "this address holds a password, and this file is published",
            "give the key in the agent's usual variable",
        )?;
        self.require(
            form.temperature.is_none_or(|heat| (0.0..=2.0).contains(&heat)),
            &keys("temperature"),
            "the temperature is out of range",
            "use 0 to 2",
        )?;
        for (key, limit) in [("max_turns", form.max_turns), ("max_tokens", form.max_tokens)] {
            self.require(
                limit != Some(0),
                &keys(key),
                format!("a `{key}` of 0 allows no work"),
                "use 1 or more",
            )?;
        }
        let run = form.run.clone().unwrap_or_default();
        self.require(
            kind != Command || !run.trim().is_empty(),
            &keys("run"),
            "a `command` agent needs a shell line",
            "add `run: \"my-agent --yes\"`",
        )?;
        let program = match kind {
            ClaudeCode => Program::ClaudeCode,
            Codex => Program::Codex { skill_descriptions: form.skill_descriptions.unwrap_or(true) },
            Gemini => Program::Gemini,
            Opencode => Program::Opencode,
            Openai => {
                Program::Openai { temperature: form.temperature, max_tokens: form.max_tokens }
            }
            Local => Program::Local {
                temperature: form.temperature.unwrap_or(0.0),
                max_tokens: form.max_tokens.unwrap_or(DEFAULT_LOCAL_TOKENS),
            },
            Command => Program::Command { run },
        };
        Ok(AgentSpec {
            program,
            models: models.clone(),
            env: form.env.0.clone(),
            read: form.read.0.clone(),
            base_url: form.base_url.clone(),
            max_turns: form.max_turns,
        })
    }

    fn comparisons(&self, form: &Form, delivery: Delivery) -> Result<BTreeMap<String, Comparison>> {
        let built_in = |name: &str| match name.to_lowercase().replace('_', "-").as_str() {
            "reordered" => Some(Comparison::Reordered),
            "scripts-only" => Some(Comparison::ScriptsOnly),
            "self-written" => Some(Comparison::SelfWritten),
            "forced" => Some(Comparison::Forced),
            _ => None,
        };
        let mut arms: BTreeMap<String, Comparison> = BTreeMap::new();
        for (name, arm) in &form.compare.0 {
            let keys = ["compare", name];
            self.require(
                super::name::is_plain(name),
                &keys,
                format!("`{name}` cannot name an arm"),
                "use letters, digits and hyphens",
            )?;
            let taken = [OFF, ON, MATCHED, SHUFFLED, "placebo", "background"]
                .into_iter()
                .chain(arms.keys().map(String::as_str))
                .any(|other| other.eq_ignore_ascii_case(name));
            self.require(!taken, &keys, format!("the name `{name}` is taken"), "choose another")?;
            let comparison = match arm {
                ArmForm::Instruction(sentence) => {
                    self.require(
                        !sentence.trim().is_empty(),
                        &keys,
                        "the instruction is empty",
                        "write one plain sentence",
                    )?;
                    Comparison::Instruction(sentence.trim().to_owned())
                }
                ArmForm::Path(path) => built_in(path)
                    .map_or_else(|| self.path(path, &keys).map(Comparison::Path), Ok)?,
                ArmForm::BuiltIn => built_in(name).ok_or_else(|| {
                    let fix = format!(
                        "{}; or write `{name}: PATH`, or `{name}: {{instruction: ...}}`",
                        text::suggest(name, &form::BUILT_IN_ARMS)
                    );
                    self.0
                        .blame(&keys, Error::new(format!("`{name}` is no built-in arm")).help(fix))
                })?,
            };
            let fits = match comparison {
                Comparison::Forced => delivery == Delivery::Skill,
                Comparison::ScriptsOnly => delivery != Delivery::Rules,
                _ => true,
            };
            self.require(
                fits,
                &keys,
                format!("the arm `{name}` means nothing under `delivery: {delivery}`"),
                "remove it, or write `delivery: skill`",
            )?;
            arms.insert(name.clone(), comparison);
        }
        Ok(arms)
    }

    fn readings(&self, form: &Form) -> Result<BTreeMap<String, String>> {
        let outcome = |key: &String| match key.to_lowercase().replace([' ', '-'], "_").as_str() {
            "admitted" => "admit".to_owned(),
            "rejected" => "reject".to_owned(),
            other => other.to_owned(),
        };
        let readings: BTreeMap<String, String> =
            form.readings.iter().map(|(key, reading)| (outcome(key), reading.clone())).collect();
        self.require(
            readings.len() == form.readings.len(),
            &["readings"],
            "an outcome has two readings",
            "keep one",
        )?;
        Ok(readings)
    }

    fn judge(&self, form: &Form) -> Result<Option<JudgeSpec>> {
        let Some(judge) = &form.judge else {
            return Ok(None);
        };
        let agent = self.agent(judge.agent.as_ref().unwrap_or(&form.agent), &["judge", "agent"])?;
        Ok(Some(JudgeSpec {
            agent,
            assertions: judge.assertions.0.clone(),
            preference: judge.preference.clone(),
        }))
    }

    fn triggers(&self, form: &Form, delivery: Delivery) -> Result<Option<TriggerPrompts>> {
        let Some(prompts) = &form.triggers else {
            return Ok(None);
        };
        self.require(
            delivery != Delivery::Rules,
            &["triggers"],
            "under `delivery: rules` the skill is always loaded",
            "remove `triggers`, or write `delivery: skill`",
        )?;
        self.require(
            !prompts.should.0.is_empty(),
            &["triggers"],
            "no prompt should load the skill",
            "list some under `should`",
        )?;
        let trials = prompts.trials.unwrap_or(DEFAULT_TRIGGER_TRIALS);
        self.require(
            (1..=100).contains(&trials),
            &["triggers", "trials"],
            format!("{trials} is no number of trials"),
            "use 1 to 100",
        )?;
        Ok(Some(TriggerPrompts {
            should: prompts.should.0.clone(),
            should_not: prompts.should_not.0.clone(),
            trials,
        }))
    }
}

/// A built-in metric in any spelling, or a grader's own exactly as typed.
fn metric_name(typed: &str) -> String {
    let plain = typed.trim().to_lowercase().replace([' ', '-'], "_");
    if metric::BUILT_IN.contains(&plain.as_str()) { plain } else { typed.trim().to_owned() }
}
