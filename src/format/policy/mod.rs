//! `sugarpill.yaml`: what the gate demands of a receipt, and what it lets in without one.

mod demands;
mod refusals;
mod scope;
mod template;

pub use demands::{Allowed, Demands};
pub use refusals::{Refusal, host};
pub use scope::{Share, SkillGlob};
pub use template::template;

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use crate::base::files::yaml::Document;
use crate::base::files::{self, Digest};
use crate::base::signature::PublicKey;
use crate::base::text::keywords;
use crate::error::{Error, Result};
use crate::format::collection::SKILLS;
use crate::format::pricing::Price;
use crate::format::study::{Dollars, List};
use crate::format::versions::Version;

/// What `sugarpill gate` demands before a skill enters the collection.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// The format's version, which says only how to read this file. Without it, the current one.
    #[serde(deserialize_with = "demands::unused_number")]
    #[schemars(with = "Option<u32>")]
    version: (),
    /// Which changes need a receipt.
    pub mode: Mode,
    /// The gated skills, as globs from the top of the repository. `!` excludes. If no other glob is
    /// given, every skill is gated.
    #[serde(deserialize_with = "demands::list")]
    #[schemars(with = "List<String>")]
    pub skills: Vec<SkillGlob>,
    /// The share of a file's words, such as `2%`, that may differ from the tested bytes.
    #[schemars(with = "Option<String>")]
    pub minor_edits: Option<Share>,
    /// OpenSSH public keys. If any is listed, a new receipt's runs must be signed by one.
    #[serde(deserialize_with = "demands::list")]
    #[schemars(with = "List<String>")]
    pub runners: Vec<PublicKey>,
    /// Defaults for the studies that `test`, `new` and the workflows start.
    #[serde(deserialize_with = "or_empty")]
    #[schemars(with = "Option<StudyDefaults>")]
    pub study: StudyDefaults,
    /// What a receipt must meet, besides admitting exactly the skill's bytes.
    #[serde(deserialize_with = "or_empty")]
    #[schemars(with = "Option<Demands>")]
    pub require: Demands,
    /// Versions of skills that enter without a receipt of their own.
    #[serde(deserialize_with = "or_empty")]
    pub waivers: Vec<Waiver>,
    /// The digest of each skill that predates the gate, by its path.
    #[serde(deserialize_with = "or_empty")]
    pub untested: BTreeMap<String, Digest>,
    /// US dollars per million tokens, by model.
    #[serde(deserialize_with = "or_empty")]
    pub prices: BTreeMap<String, Price>,
}

keywords! {
    /// Which changes need a receipt.
    #[derive(Default)]
    pub enum Mode {
        /// None does. The gate says which would.
        Advise = "advise",
        /// Adding or replacing a skill, and editing an admitted one.
        New = "new",
        /// Also editing a skill that was never admitted.
        #[default]
        All = "all",
    }
}

/// The policy's `study` block.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct StudyDefaults {
    /// The suite's folder, from the top of the collection.
    pub tasks: Option<String>,
    /// A claim's `agent`, which is copied whole.
    #[schemars(with = "Option<BTreeMap<String, serde_json::Value>>")]
    pub agent: Option<serde_yaml::Mapping>,
    /// The model that grades what no script can. Default: the study's own.
    pub judge: Option<String>,
    /// The most that one study may cost.
    #[serde(deserialize_with = "dollars")]
    pub budget_usd: Option<f64>,
    /// The most trials of each task.
    #[serde(deserialize_with = "files::yaml::optional_number")]
    pub trials: Option<u32>,
}

/// Lets exactly one version of one skill in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Waiver {
    /// The skill's path, below `skills/` or from the top of the repository.
    pub skill: String,
    /// The digest of the version that may enter, as `gate` prints it.
    pub digest: Digest,
    /// Shown wherever the skill is.
    pub reason: String,
}

/// Why a skill needs no receipt.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exemption<'a> {
    Waived(&'a Waiver),
    Untested,
}

impl Policy {
    /// The default policy, in another mode.
    pub fn with_mode(mode: Mode) -> Self {
        Self { mode, ..Self::default() }
    }

    /// `path` is only for errors.
    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Self> {
        let text = files::decode(bytes).map_err(|error| error.at(path))?;
        let (main, pasted) = split_pasted(&text);
        let mut policy = Self::parse_one(&Document { path, text: &main })?;
        for text in &pasted {
            let more = Self::parse_one(&Document { path, text })?;
            policy.waivers.extend(more.waivers);
            policy.untested.extend(more.untested);
        }
        Ok(policy)
    }

    fn parse_one(document: &Document) -> Result<Self> {
        let version = Version::named_in(document)?;
        let mut policy = document.parse::<Option<Self>>()?.unwrap_or_default();
        if version.policy_gates_one_folder && policy.skills.is_empty() {
            policy.skills.push(SkillGlob::own_folder());
        }
        policy.require.check(document)?;
        policy.check(document)?;
        Ok(policy)
    }

    fn check(&self, document: &Document) -> Result<()> {
        if let Some(index) = self.waivers.iter().position(|waiver| waiver.reason.trim().is_empty())
        {
            let error = Error::new("this waiver gives no reason")
                .help("say why the change needs no study, as in `reason: Fixes a typo.`");
            return Err(document.blame(&["waivers", &index.to_string(), "reason"], error));
        }
        let unsound = |price: &Price| {
            let rates =
                [Some(price.input), Some(price.output), price.cache_read, price.cache_write];
            rates.into_iter().flatten().any(|rate| !(0.0..f64::INFINITY).contains(&rate))
        };
        match self.prices.iter().find(|(_, price)| unsound(price)) {
            None => Ok(()),
            Some((model, _)) => {
                let error = Error::new(format!("the price of `{model}` is not zero or more"))
                    .help("give US dollars per million tokens");
                Err(document.blame(&["prices", model], error))
            }
        }
    }

    /// What lets in the skill at `name` below `skills/`, whose `Skill::identity` is `digest`.
    pub fn exemption(&self, name: &str, digest: Digest) -> Option<Exemption<'_>> {
        let covers = |skill: &str, listed: Digest| {
            let skill = skill.trim_end_matches('/');
            listed == digest && (skill == name || skill == format!("{SKILLS}/{name}"))
        };
        let waiver = self.waivers.iter().find(|waiver| covers(&waiver.skill, waiver.digest));
        let untested = self.untested.iter().any(|(skill, listed)| covers(skill, *listed));
        waiver.map(Exemption::Waived).or(untested.then_some(Exemption::Untested))
    }
}

/// The JSON Schema of the policy.
pub fn schema() -> schemars::Schema {
    schemars::schema_for!(Policy)
}

/// Splits off each repeated `waivers:` or `untested:` block, since they are pasted at the file's end.
/// The lines that a part does not have are left blank, so that errors name the right line.
fn split_pasted(text: &str) -> (String, Vec<String>) {
    let (mut parts, mut seen, mut current) = (vec![String::new()], Vec::new(), 0);
    for (number, line) in text.split_inclusive('\n').enumerate() {
        if line.starts_with(char::is_alphabetic) {
            let key = line.split(':').next().filter(|key| ["waivers", "untested"].contains(key));
            current = if key.is_some() && seen.contains(&key) { parts.len() } else { 0 };
            seen.push(key);
        }
        if current == parts.len() {
            parts.push("\n".repeat(number));
        }
        parts[current] += line;
        parts[0] += if current == 0 { "" } else { "\n" };
    }
    (parts.remove(0), parts)
}

fn dollars<'de, D: Deserializer<'de>>(from: D) -> Result<Option<f64>, D::Error> {
    Ok(Option::<Dollars>::deserialize(from)?.map(|dollars| dollars.0))
}

/// A key with nothing below it, as when every line there is a comment.
fn or_empty<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    from: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::format::collection::POLICY;

    fn parse(text: &str) -> Result<Policy> {
        Policy::parse(Path::new(POLICY), text.as_bytes())
    }

    fn strict() -> String {
        template(true, None, &[])
    }

    #[test]
    fn a_policy_may_set_every_key() {
        let policy = parse(
            "version: 2\nmode: New\nskills: ['plugins/*/skills/*', '!**/fixtures/**']\nminor_edits: 2 %\n\
             study: {tasks: holdout/a, agent: {kind: codex}, budget_usd: $20}\n\
             require: {version: 2, terms: [], placebos: matched,\n\
             metrics: [score, {metric: pass, direction: increase}]}",
        )
        .unwrap();
        assert_eq!((policy.mode, policy.study.budget_usd), (Mode::New, Some(20.0)));
        assert_eq!(policy.minor_edits.map(|share| share.of(149)), Some(2));
        let covered = |path| policy.skills.iter().map(|glob| glob.covers(path)).collect::<Vec<_>>();
        assert_eq!(covered("Plugins/a/skills/group/b"), [true, false]);
        assert_eq!(covered("plugins/a/b/skills/c"), [false, false]);
        assert_eq!(covered("fixtures"), [false, true]);
    }

    #[test]
    fn a_version_1_policy_gates_every_change_in_its_own_folder_and_keeps_its_untested_list() {
        let digest = Digest::of("old");
        let policy = parse(&format!("version: 1\nuntested: {{old: {digest}}}")).unwrap();
        assert_eq!(policy.mode, Mode::All);
        assert_eq!(policy.exemption("old", digest), Some(Exemption::Untested));
        let glob = policy.skills[0].for_collection("kit [a]/");
        assert!(glob.covers("kit [a]/skills/group/new"));
        assert!(!glob.covers("skills/new") && !glob.covers("kit [a]/plugins/skills/new"));
    }

    #[test]
    fn waivers_paste_one_after_another_and_keep_their_lines() {
        let waiver = |reason| {
            format!(
                "waivers:\n  - skill: a\n    digest: {}\n    reason: {reason}\n",
                Digest::of("")
            )
        };
        let pasted =
            |last| parse(&format!("{}prices:\n{}{}", waiver("A"), waiver("B"), waiver(last)));
        assert_eq!(pasted("C").unwrap().waivers.len(), 3);
        assert_eq!(pasted("''").unwrap_err().line, Some(13));
    }

    #[test]
    fn the_default_policy_and_an_empty_file_demand_only_a_receipt() {
        let without_effect = "require: {version: 2}";
        for text in [&template(false, None, &[]), "", "# Nothing yet.\n", without_effect] {
            let policy = parse(text).unwrap();
            assert_eq!((policy.require, policy.skills), (Demands::default(), Vec::new()));
        }
    }

    #[test]
    fn every_commented_demand_is_valid_once_uncommented() {
        let all = parse(&template(false, None, &[]).replace("\n  # ", "\n  ")).unwrap();
        assert_eq!(all, parse(&strict().replace("\n  # ", "\n  ")).unwrap());
        assert!(all.require.clean_tasks);
        assert_eq!(all.require.endpoints, Some(Vec::new()));
    }

    #[test]
    fn a_windows_file_reads_like_a_clean_one() {
        let saved = format!("\u{feff}{}", strict().replace('\n', "\r\n"));
        assert_eq!(parse(&saved), parse(&strict()));
    }

    #[test]
    fn a_misspelt_demand_is_refused_with_its_line() {
        let error = parse("version: 1\nrequire:\n  sandbx: true\n").unwrap_err();
        assert_eq!((error.line, error.help.as_deref()), (Some(3), Some("did you mean `sandbox`?")));
    }

    #[test]
    fn values_out_of_range_are_refused_with_their_line() {
        for text in [
            "require:\n  alpha: 5",
            "require:\n  attempts: 0",
            "require:\n  minimum_effect: [5 points, 9 points]",
            "version: 2\nminor_edits: 2",
            "version: 2\nskills: ['a/[']",
            "version: 2\nskills: [!fixtures]",
            "require:\n  placebos: [shuffled]",
            "require:\n  metrics: [{metric: pass, direction: up}]",
            "prices:\n  m: {input: -1, output: 1}",
            "\nversion: 99",
        ] {
            assert_eq!(parse(text).unwrap_err().line, Some(2), "{text}");
        }
    }

    #[test]
    fn a_waiver_covers_one_version_of_one_skill() {
        let digest = Digest::of("fixed");
        let policy =
            parse(&format!("waivers: [{{skill: skills/a/, digest: {digest}, reason: Typo}}]"))
                .unwrap();
        assert!(policy.exemption("a", digest).is_some());
        assert!(policy.exemption("b", digest).is_none());
        assert!(policy.exemption("a", Digest::of("other")).is_none());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_edit_of_a_policy_panics(at in 0..strict().len(), noise in "[\\PC\n]{0,12}") {
            let _ = parse(&format!("{}{noise}{}", &strict()[..at], &strict()[at..]));
        }
    }
}
