//! The parts of a lock that follow from its skill. `register` makes them, and `verify` makes them again.

use std::collections::BTreeMap;

use super::bank::Register;
use super::comparison::{reordered, scripts_only};
use super::plugin::without_a_placebo;
use super::{Context, generate};
use crate::base::files::Tree;
use crate::error::{Error, Result};
use crate::format::part::Part;
use crate::format::skill::Skill;
use crate::format::skill::plugin::{HookText, Plugin};
use crate::format::study::lock::LockedPlugin;
use crate::format::study::terms::Comparison;
use crate::format::study::wordings::text_names;
use crate::format::study::{Lock, Terms};
use crate::format::trial::SHUFFLED;
use crate::format::versions::Version;

/// The folders that sugarpill makes from the lock and the skill as installed, by their arm or wording.
pub fn generated_arms(lock: &Lock, skill: &Skill) -> Result<BTreeMap<String, Tree>> {
    let placebos = generate(skill, &Context::of_lock(lock))?;
    let mut arms: BTreeMap<_, _> = placebos.texts.into_iter().collect();
    for (name, comparison) in &lock.terms.compare {
        let files = comparison_arm(comparison, skill, &lock.terms)?;
        arms.extend(files.map(|files| (name.clone(), files)));
    }
    Ok(arms)
}

/// What a study's generated text is, such as "a pep talk".
///
/// `None` for an older generator's, and for an unusual one.
pub fn kind_of_text(lock: &Lock, name: &str) -> Option<&'static str> {
    if is_unusual(lock, name) || lock.generators.placebo != Version::CURRENT.generator {
        return None;
    }
    let number = text_names(&lock.terms.placebos, lock.version).iter().position(|it| it == name)?;
    Some(match name.starts_with(SHUFFLED) {
        true => "its words, shuffled",
        false => Register::of_text(number, Register::Garden).in_words(),
    })
}

/// Whether the lock warns that a text of another kind stands for this one.
pub fn is_unusual(lock: &Lock, name: &str) -> bool {
    lock.warnings
        .iter()
        .any(|warning| warning.contains(" stands for ") && warning.contains(&format!("`{name}`")))
}

/// The files of a comparison arm, if it is one that is made from the skill.
pub fn comparison_arm(
    comparison: &Comparison,
    skill: &Skill,
    terms: &Terms,
) -> Result<Option<Tree>> {
    match comparison {
        Comparison::Reordered | Comparison::ScriptsOnly
            if skill.plugin(Some(terms.agent.kind()))?.is_some() =>
        {
            Err(Error::new("this arm is made from one skill, not from a plugin").help("remove it"))
        }
        Comparison::Reordered => Ok(Some(reordered(skill, terms.seed))),
        Comparison::ScriptsOnly => scripts_only(skill).map(Some),
        _ => Ok(None),
    }
}

/// The lock's entry for a plugin as it is installed. `hook_texts` are ignored where no hook is loaded.
pub fn locked_plugin(terms: &Terms, plugin: &Plugin, hook_texts: &[HookText]) -> LockedPlugin {
    let parts = plugin.parts();
    let hooks = plugin.hooks.iter().enumerate().filter(|_| terms.loads(Part::Hooks));
    let text = |index: usize| hook_texts.get(index).cloned().unwrap_or_default();
    LockedPlugin {
        is_list: plugin.is_list(),
        skills: plugin.members_of(Part::Skills).map(|one| one.skill.name().to_owned()).collect(),
        not_loaded: parts
            .iter()
            .map(|(part, _)| *part)
            .filter(|part| !terms.loads(*part))
            .collect(),
        parts: parts.into_iter().collect(),
        hooks: hooks
            .map(|(index, hook)| HookText { event: hook.event.clone(), ..text(index) })
            .collect(),
        controls_lack: without_a_placebo(plugin, |part| terms.loads(part)),
    }
}
