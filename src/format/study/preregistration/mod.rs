//! `<study>.yaml`: the claim that a person writes, checked and turned into [`Terms`].

mod agent;
mod arms;
mod metrics;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::form::Form;
use super::rule::Margin;
use super::terms::{AgentKind, Delivery, SkillSource, TriggerPrompts};
use super::{Lock, StudyName, Terms};
use crate::base::files::yaml::Document;
use crate::base::files::{self, Digest};
use crate::error::{Error, Result};
use crate::format::collection::Collection;
use crate::format::versions::Version;

// `verify` parses old claims again, so a released version's defaults can never change.
const DEFAULT_SEED: u64 = 1;
const DEFAULT_TIMEOUT_S: f64 = 600.0;
const DEFAULT_TRIGGER_TRIALS: u32 = 3;
const MAX_TRIALS: u32 = 10_000;

#[derive(Clone, Debug)]
pub struct Preregistration {
    pub terms: Terms,
    /// The file as it was read.
    pub bytes: Vec<u8>,
    names_margin: bool,
    path: PathBuf,
    text: String,
}

impl Preregistration {
    pub fn read(collection: &Collection, study: &StudyName) -> Result<Self> {
        Self::read_in(Version::CURRENT, collection, study)
    }

    /// Reads a claim with the defaults of a lock's version.
    pub fn read_in(version: Version, collection: &Collection, study: &StudyName) -> Result<Self> {
        let path = collection.path(study.claim_file());
        Self::parse_in(version, &path, &files::read(&path)?)
    }

    /// Parses and checks a claim for a new study, which is of the current version whatever the
    /// claim names. `path` is only for errors.
    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Self> {
        Self::parse_in(Version::CURRENT, path, bytes)
    }

    /// Parses a claim with the defaults of its lock's version.
    pub fn parse_in(version: Version, path: &Path, bytes: &[u8]) -> Result<Self> {
        let text = files::decode(bytes).map_err(|error| error.at(path))?;
        let document = Document { path, text: &text };
        Version::named_in(&document)?;
        let form: Form = document.parse()?;
        let names_margin = form.accuracy_margin.is_some();
        let terms = Resolver(&document).terms(version, form)?;
        Ok(Self { terms, bytes: bytes.to_vec(), names_margin, path: path.to_owned(), text })
    }

    /// Its terms with what `register` settles: the seed, and a smaller accuracy margin if it names none.
    pub fn settled(&self, seed: Option<u64>, most_margin: Option<Margin>) -> Terms {
        let mut terms = self.terms.clone();
        terms.seed = seed.unwrap_or(terms.seed);
        let margin = &mut terms.rule.accuracy_margin;
        *margin = most_margin.filter(|most| !self.names_margin && most < margin).unwrap_or(*margin);
        terms
    }

    /// The terms that a lock of this claim must have.
    pub fn terms_in(&self, lock: &Lock) -> Terms {
        match lock.version.register_settles_terms {
            true => self.settled(Some(lock.terms.seed), Some(lock.terms.rule.accuracy_margin)),
            false => self.terms.clone(),
        }
    }

    pub fn digest(&self) -> Digest {
        Digest::of(&self.bytes)
    }

    /// Places an error at the value that `keys` lead to.
    pub fn blame(&self, keys: &[&str], error: Error) -> Error {
        Document { path: &self.path, text: &self.text }.blame(keys, error)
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

    fn terms(&self, version: Version, form: Form) -> Result<Terms> {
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
            format!("{trials} is not a valid number of trials"),
            "use 1 to 10000",
        )?;
        let agent = self.agent(version, &form.agent, &["agent"])?;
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
            self.require(
                price.is_sound(),
                &["prices", model],
                "a price cannot be negative",
                "give US dollars per million tokens",
            )?;
        }
        Ok(Terms {
            version,
            claim,
            skill: self.skill(&form)?,
            delivery,
            tasks: self.path(&form.tasks, &["tasks"])?,
            rule: self.rule(version, &form)?,
            placebos: self.placebos(&form)?,
            trials,
            seed: form.seed.filter(|_| !version.register_settles_terms).unwrap_or(DEFAULT_SEED),
            timeout_s: form.timeout.map_or(DEFAULT_TIMEOUT_S, |timeout| timeout.0),
            updates: self.updates(&form)?,
            budget_usd: form.budget_usd.map(|budget| budget.0),
            compare: self.comparisons(version, &form, delivery)?,
            background: form
                .background
                .0
                .iter()
                .map(|path| self.path(path, &["background"]))
                .collect::<Result<_>>()?,
            scopes: self.scopes(&form)?,
            readings: self.readings(&form)?,
            judge: self.judge(version, &form)?,
            replies: self.replies(version, &form)?,
            triggers: self.triggers(&form, delivery)?,
            agent,
            mechanism: form.mechanism.0,
            exclude: form.exclude.0,
            trigger: form.trigger,
            prices: form.prices,
        })
    }

    /// Normalises a path: `.\holdout\x\` is `holdout/x`.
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
        let paths = form.skill.as_ref().map(|paths| &paths.0[..]).filter(|paths| !paths.is_empty());
        match (paths, &form.source) {
            (Some([path]), None) => Ok(SkillSource::Path(self.path(path, &["skill"])?)),
            (Some(paths), None) => {
                let paths = paths.iter().map(|path| self.path(path, &["skill"]));
                paths.collect::<Result<_>>().map(SkillSource::List)
            }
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

    fn updates(&self, form: &Form) -> Result<Option<StudyName>> {
        let is_audit = form.source.is_some();
        self.require(
            form.updates.is_none() || !is_audit,
            &["updates"],
            "an audit cannot be an update",
            "remove `updates`",
        )?;
        Ok(form.updates.clone())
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
            format!("{trials} is not a valid number of trials"),
            "use 1 to 100",
        )?;
        Ok(Some(TriggerPrompts {
            should: prompts.should.0.clone(),
            should_not: prompts.should_not.0.clone(),
            trials,
        }))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const LINES: [&str; 14] = [
        "version: 1",
        "claim: It helps.",
        "skill: a/b",
        "tasks: holdout/t",
        "agent:",
        "  kind: codex",
        "  models: [m]",
        "primary:",
        "  - metric: turns",
        "    direction: decrease",
        "    minimum_effect: 10%",
        "trials: 4",
        "timeout: 2m",
        "compare: [reordered]",
    ];

    fn parse(text: &str) -> Result<Terms> {
        Preregistration::parse(Path::new("claim.yaml"), text.as_bytes()).map(|claim| claim.terms)
    }

    #[test]
    fn the_defaults_of_version_one_never_change() {
        let expected = serde_json::json!({
            "version": 1, "claim": "It helps.", "skill": {"path": "a/b"}, "delivery": "skill", "mechanism": [], "tasks": "holdout/t",
            "agent": {"kind": "codex", "skill_descriptions": true, "models": ["m"]},
            "rule": {
                "primary": [{"metric": "turns", "direction": "decrease", "minimum_effect": "10%", "among": "passed"}],
                "secondary": [], "alpha": 0.05, "accuracy_margin": "10 points", "looks": 1, "unit": "block"
            },
            "trials": 4, "seed": 1, "timeout_s": 600.0, "budget_usd": null
        });
        let (first, text) = (Version::try_from(1).unwrap(), LINES[..12].join("\n"));
        let stored = Preregistration::parse_in(first, Path::new("claim.yaml"), text.as_bytes());
        assert_eq!(serde_json::to_value(stored.unwrap().terms).unwrap(), expected);
    }

    #[test]
    fn quoted_numbers_and_pasted_spaces_read_like_plain_ones() {
        let plain = LINES.join("\n");
        let quoted =
            plain.replace("version: 1", "version: '1'").replace("trials: 4", "trials: \"4\"");
        let pasted = plain.replace(": ", ":\u{a0}").replace("\n  ", "\n\u{a0}\u{a0}");
        for text in [quoted, pasted] {
            assert_eq!(parse(&text).unwrap(), parse(&plain).unwrap());
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_mangled_claim_is_refused_with_a_fix_or_survives_the_lock(
            line in 0..LINES.len(),
            keep_key: bool,
            junk in "\\PC{0,8}|[-+0-9.e%]{1,7}( ?(points|s|h))?|[\\[\\]{}:,&*!|>'a-c ]{0,10}",
        ) {
            let mut lines = LINES.map(String::from);
            let key = LINES[line].split_inclusive(':').next().filter(|_| keep_key).unwrap_or("");
            lines[line] = format!("{key} {junk}");
            match parse(&lines.join("\n")) {
                Ok(terms) => prop_assert_eq!(serde_json::from_str::<Terms>(&files::json::pretty(&terms)).unwrap(), terms),
                Err(error) => prop_assert!(error.help.is_some() && error.path.is_some()),
            }
        }
    }
}
