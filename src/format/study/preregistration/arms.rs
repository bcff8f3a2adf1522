//! The claim's placebos and comparison arms.

use std::collections::BTreeMap;

use super::Resolver;
use crate::base::text;
use crate::error::{Error, Result};
use crate::format::study::form::{self, ArmForm, Form};
use crate::format::study::terms::{self, Comparison, Delivery};
use crate::format::study::wordings::generated_arm_of;
use crate::format::trial::{MATCHED, OFF, ON, PLACEBO, SHUFFLED};
use crate::format::versions::Version;

impl Resolver<'_> {
    pub(super) fn placebos(&self, form: &Form) -> Result<Vec<String>> {
        let mut placebos = terms::every_placebo();
        let Some(listed) = &form.placebos else { return Ok(placebos) };
        let keys = ["placebos"];
        let listed: Vec<String> = listed.0.iter().map(|name| name.trim().to_lowercase()).collect();
        for name in &listed {
            self.require(
                placebos.contains(name),
                &keys,
                format!("`{name}` is not a generated placebo"),
                "list `matched`, or `matched` and `shuffled`; a placebo of your own is run without being listed",
            )?;
        }
        self.require(
            listed.iter().any(|name| name == MATCHED) || form.updates.is_some(),
            &keys,
            "a study needs the placebo `matched`",
            "write `placebos: [matched]`, or remove the key",
        )?;
        placebos.retain(|name| listed.contains(name));
        Ok(placebos)
    }

    pub(super) fn comparisons(
        &self,
        version: Version,
        form: &Form,
        delivery: Delivery,
    ) -> Result<BTreeMap<String, Comparison>> {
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
                crate::format::study::is_arm_name(name),
                &keys,
                format!("`{name}` cannot name an arm"),
                "use letters, digits and hyphens",
            )?;
            let taken = [OFF, ON, MATCHED, SHUFFLED, PLACEBO, "background"]
                .into_iter()
                .chain(arms.keys().map(String::as_str))
                .any(|other| other.eq_ignore_ascii_case(name));
            let names_a_text = version.rule.deals_texts()
                && generated_arm_of(&name.to_lowercase(), version).is_some();
            self.require(
                !taken && !names_a_text,
                &keys,
                format!("the name `{name}` is taken"),
                "choose another",
            )?;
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
                    self.0.blame(
                        &keys,
                        Error::new(format!("`{name}` is not a built-in arm")).help(fix),
                    )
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
}
