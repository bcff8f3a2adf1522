//! `sugarpill.yaml`: what the gate demands of a receipt, and what it lets in without one.

mod demands;

pub use demands::{Allowed, Demands};

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use crate::base::files::yaml::Document;
use crate::base::files::{self, Digest};
use crate::error::{Error, Result};
use crate::format::collection::{Collection, POLICY, SKILLS};
use crate::format::pricing::Price;
use crate::format::study::Version;

/// What `init` writes: a receipt is all that the gate demands.
pub const DEFAULT_TEXT: &str = include_str!("default.yaml");
/// What `init --strict` writes.
pub const STRICT_TEXT: &str = include_str!("strict.yaml");

/// What `sugarpill gate` demands before a skill enters `skills/`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// The format's version, which is 1.
    #[serde(deserialize_with = "read_beforehand")]
    #[schemars(with = "Option<u32>")]
    pub version: Version,
    /// What a receipt must meet, besides admitting exactly the skill's bytes.
    #[serde(deserialize_with = "or_empty")]
    #[schemars(with = "Option<Demands>")]
    pub require: Demands,
    /// Versions of skills that enter without a receipt of their own.
    #[serde(deserialize_with = "or_empty")]
    pub waivers: Vec<Waiver>,
    /// The digest of each skill that predates the gate, by its path below `skills/`.
    #[serde(deserialize_with = "or_empty")]
    pub untested: BTreeMap<String, Digest>,
    /// US dollars per million tokens, by model.
    #[serde(deserialize_with = "or_empty")]
    pub prices: BTreeMap<String, Price>,
}

/// Lets exactly one version of one skill in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Waiver {
    /// The skill's path below `skills/`.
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
    pub fn read(collection: &Collection) -> Result<Self> {
        let path = collection.path(POLICY);
        Self::parse(&path, &files::read(&path)?)
    }

    /// `path` is only for errors.
    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Self> {
        let text = files::decode(bytes).map_err(|error| error.at(path))?;
        let document = Document { path, text: &text };
        let version = Version::of(&document)?;
        let policy = Self { version, ..document.parse::<Option<Self>>()?.unwrap_or_default() };
        policy.require.check(&document)?;
        policy.check(&document)?;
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

/// Checks only the spelling of the version, which [`Version::of`] has read.
fn read_beforehand<'de, D: Deserializer<'de>>(from: D) -> Result<Version, D::Error> {
    files::yaml::optional_number::<_, u32>(from).map(|_| Version::default())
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

    fn parse(text: &str) -> Result<Policy> {
        Policy::parse(Path::new(POLICY), text.as_bytes())
    }

    #[test]
    fn the_default_policy_and_an_empty_file_demand_only_a_receipt() {
        for text in [DEFAULT_TEXT, "", "# Nothing yet.\n"] {
            assert_eq!(parse(text).unwrap().require, Demands::default());
        }
    }

    #[test]
    fn every_commented_demand_is_valid_once_uncommented() {
        let all = parse(&DEFAULT_TEXT.replace("\n  # ", "\n  ")).unwrap();
        assert_eq!(all, parse(&STRICT_TEXT.replace("\n  # ", "\n  ")).unwrap());
        assert!(all.require.clean_tasks);
        assert_eq!(all.require.endpoints, Some(Vec::new()));
    }

    #[test]
    fn a_windows_file_reads_like_a_clean_one() {
        let saved = format!("\u{feff}{}", STRICT_TEXT.replace('\n', "\r\n"));
        assert_eq!(parse(&saved), parse(STRICT_TEXT));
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
            "prices:\n  m: {input: -1, output: 1}",
            "\nversion: 3",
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
        fn no_edit_of_a_policy_panics(at in 0..STRICT_TEXT.len(), noise in "[\\PC\n]{0,12}") {
            let _ = parse(&format!("{}{noise}{}", &STRICT_TEXT[..at], &STRICT_TEXT[at..]));
        }
    }
}
