//! Measures when the skill is loaded, on the registered prompts: alone, beside background skills, and forced.

use std::path::PathBuf;

use serde::Serialize;

use super::delivery::{self, Background};
use super::outage::until_answered;
use super::runner::Runner;
use super::{Observer, Options, pool};
use crate::base::files::{self, Digest};
use crate::base::git::Repo;
use crate::base::interrupt;
use crate::base::text::keywords;
use crate::error::{Error, Result};
use crate::format::collection::{Collection, PILOTS};
use crate::format::log::storage;
use crate::format::study::StudyName;
use crate::format::study::schedule;
use crate::format::study::terms::Delivery;
use crate::format::transcript::{Ending, Transcript};
use crate::format::trial::{Block, ON};
use crate::rule::stats;
use crate::runner::budget::{Budget, Purpose, StudyLock};
use crate::runner::sandbox;
use crate::study::register::{self, LoadedStudy};

keywords! {
    pub enum Setting {
        Alone = "alone",
        /// Beside the study's background skills.
        Beside = "beside_background",
        /// The prompt says to use it, which shows that loading can be seen at all.
        Forced = "forced",
    }
}

/// How often one model loaded the skill on one kind of prompt in one setting.
#[derive(Serialize)]
pub struct Rate {
    pub model: String,
    pub setting: Setting,
    pub should_load: bool,
    /// The runs in which the agent told whether it had loaded the skill.
    pub runs: usize,
    pub loaded: usize,
    pub interval: Option<[f64; 2]>,
    /// The prompts on which it did the wrong thing at least once.
    pub wrong_prompts: Vec<String>,
}

struct Call<'a> {
    model: &'a str,
    setting: Setting,
    should_load: bool,
    prompt: &'a str,
    trial: u32,
    transcript: PathBuf,
}

/// Makes whichever calls are missing. Their transcripts are kept with the pilots, and decide nothing.
pub fn triggers(
    collection: &Collection,
    study: &StudyName,
    options: &Options,
    observer: &dyn Observer,
) -> Result<Vec<Rate>> {
    let loaded = super::load(collection, study, options)?;
    let _held = StudyLock::acquire(collection, study)?;
    let calls = calls(collection, &loaded)?;
    let mut missing = Vec::new();
    for call in &calls {
        missing.extend((!storage::has(collection, &call.transcript)?).then_some(call));
    }
    if !missing.is_empty() {
        let lock = &loaded.lock;
        let runner = Runner::new(
            collection,
            &loaded,
            register::start_sandbox(collection, &lock.terms.tasks, options.no_sandbox)?,
            observer,
        )?;
        let budget = Budget::of_lock(collection, lock, options.budget_usd)?;
        interrupt::listen();
        collection.guard(PILOTS)?;
        observer.begin(
            &format!("{study} (triggers)"),
            calls.len() - missing.len(),
            calls.len(),
            runner.jobs(options.jobs),
        );
        pool::for_each(&missing, runner.jobs(options.jobs), |call, halt| {
            make(&runner, call, &budget, halt)
        })?;
    }
    calls
        .chunk_by(|a, b| (a.model, a.setting, a.should_load) == (b.model, b.setting, b.should_load))
        .map(|calls| rate(collection, calls))
        .collect()
}

fn calls<'a>(collection: &Collection, loaded: &'a LoadedStudy) -> Result<Vec<Call<'a>>> {
    let lock = &loaded.lock;
    let prompts = lock.terms.triggers.as_ref().ok_or_else(|| {
        Error::new("registers no trigger prompts")
            .at(collection.path(lock.study.claim_file()))
            .help("add `triggers: {should: [...], should_not: [...]}`, and register the study")
    })?;
    let mut groups = vec![(Setting::Alone, true), (Setting::Alone, false)];
    if !lock.background.is_empty() {
        groups.extend([(Setting::Beside, true), (Setting::Beside, false)]);
    }
    groups.push((Setting::Forced, true));
    let folder =
        collection.path(lock.study.pilots_folder()).join("triggers").join(lock.digest.short());
    let mut calls = Vec::new();
    for (model, (setting, should_load)) in lock
        .terms
        .agent
        .models
        .iter()
        .flat_map(|model| groups.iter().map(move |group| (model, *group)))
    {
        for prompt in if should_load { &prompts.should } else { &prompts.should_not } {
            let key = Digest::of(format!("{model}\n{prompt}")).short();
            let transcript = |trial| folder.join(format!("{setting}.{key}.t{trial}.jsonl"));
            calls.extend((1..=prompts.trials).map(|trial| Call {
                model,
                setting,
                should_load,
                prompt,
                trial,
                transcript: transcript(trial),
            }));
        }
    }
    Ok(calls)
}

fn make(runner: &Runner, call: &Call, budget: &Budget, halt: &pool::Halt) -> Result<()> {
    let lock = runner.lock;
    let skill = lock.arm(ON).and_then(|arm| runner.study.folders.get(&arm.folder.as_ref()?.path));
    let how = if call.setting == Setting::Forced { Delivery::Forced } else { Delivery::Skill };
    let background =
        if call.setting == Setting::Beside { Background::Installed } else { Background::LeftOut };
    let delivered = delivery::deliver(runner.study, skill, how, background, call.prompt)?;
    let seed = schedule::block_seed(
        lock.terms.seed,
        &Block { model: call.model.into(), task: call.prompt.into(), trial: call.trial },
    );
    let session = until_answered(halt, budget.spent_usd().is_some(), || {
        let workspace = sandbox::Scratch::new()?;
        delivered.files.write(workspace.path())?;
        // Agents look for skills and rules in every parent folder up to a git root.
        Repo::create(workspace.path())?;
        let paid = budget.call(Purpose::Trigger)?;
        let mut session =
            runner.session(call.model, seed, &delivered, workspace.path(), None, None)?;
        let usd = lock.cost_usd(lock.terms.agent.kind(), call.model, &session.summary);
        paid.settle(usd, &session.summary.ending)?;
        if let Ending::Void { detail, .. } = &mut session.summary.ending {
            runner.redact(detail);
        }
        Ok(session)
    })?;
    let name = call.transcript.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    files::write_atomically(
        &call.transcript,
        runner.transcript(name, &delivered.prompt, session).to_jsonl(),
    )?;
    runner.observer.advance(budget.spent_usd());
    Ok(())
}

fn rate(collection: &Collection, calls: &[Call]) -> Result<Rate> {
    let Call { model, setting, should_load, .. } = calls[0];
    let mut rate = Rate {
        model: model.into(),
        setting,
        should_load,
        runs: 0,
        loaded: 0,
        interval: None,
        wrong_prompts: Vec::new(),
    };
    for call in calls {
        let bytes = storage::read(collection, &call.transcript)?;
        let transcript =
            Transcript::parse_without_events(&bytes).map_err(|error| error.at(&call.transcript))?;
        let Some(loaded) = transcript.summary.activated else { continue };
        rate.runs += 1;
        rate.loaded += usize::from(loaded);
        if loaded != should_load {
            rate.wrong_prompts.push(call.prompt.to_owned());
        }
    }
    rate.wrong_prompts.dedup();
    rate.interval = (rate.runs > 0).then(|| stats::wilson(rate.loaded, rate.runs));
    Ok(rate)
}
