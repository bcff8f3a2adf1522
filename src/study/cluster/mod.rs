//! A study on many machines: each look is a job array of `sugarpill run --shard`, over a shared file system.

mod slurm;

use std::num::NonZeroUsize;
use std::time::Duration;

use crate::base::{interrupt, signature, text};
use crate::error::{Error, Exit, Result};
use crate::format::collection::Collection;
use crate::format::log::{Logs, Run};
use crate::format::pricing;
use crate::format::study::schedule::{self, Planned, Shard};
use crate::format::study::{Lock, StudyName};
use crate::rule::decision::{self, Due};
use crate::study::run::{self, Completion, Ended, Observer, Options};
use slurm::{Array, Fate};

const POLL: Duration = Duration::from_secs(2);
/// Arrays in a row that may be lost with nothing to show.
const MAX_FRUITLESS: u32 = 3;

pub fn run(
    collection: &Collection,
    study: &StudyName,
    options: &Options,
    shards: NonZeroUsize,
    sbatch: &[String],
    observer: &dyn Observer,
) -> Result<Ended> {
    let key = run::signing::key(options)?;
    if key.is_some() && options.sign.is_none() {
        return Err(Error::new(format!(
            "{} does not reach a cluster's jobs",
            signature::KEY_VARIABLE
        ))
        .help("put the key in a file that the nodes can read, and name it with `--sign`"));
    }
    let lock = &run::load(collection, study, options)?.lock;
    let plan = schedule::blocks(lock);
    interrupt::listen();
    let mut logs = Logs::read(collection, lock)?;
    run::signing::warn_if_refused(collection, key.as_ref(), &logs, observer);
    let mut shown = graded(&logs);
    observer.begin(study.as_str(), shown, lock.planned_runs(), 1);
    let mut fruitless = 0;
    loop {
        let due = decision::due(lock, &logs.runs)?;
        let waiting = waiting_shards(lock, &logs, &plan, &due, shards.get());
        if due.is_over || waiting.is_empty() {
            break;
        }
        observer.look(&due.closed, due.most_runs - due.graded);
        let before = progress(&logs);
        let array =
            Array::submit(collection, study, &waiting, &shard_arguments(study, options), sbatch)?;
        observer.note(&format!(
            "Submitted job {} with {}, up to {}.",
            array.id,
            text::count(waiting.len(), "shard"),
            run::extent(lock, &due)
        ));
        let mut live = true;
        while live {
            std::thread::sleep(POLL);
            if interrupt::requested() {
                array.cancel();
                return Err(interrupt::error());
            }
            live = array.is_live();
            // While workers write, another machine's view of the files may lag, so faults wait for the end.
            logs = if live {
                Logs::read_with_faults(collection, lock)?.0
            } else {
                Logs::read(collection, lock)?
            };
            let spent = pricing::total(logs.runs.iter().map(Run::spent_usd));
            (shown..graded(&logs)).for_each(|_| observer.advance(spent));
            shown = shown.max(graded(&logs));
        }
        fruitless = if progress(&logs) > before { 0 } else { fruitless + 1 };
        for shard in waiting {
            match array.fate(shard) {
                Fate::Done => {}
                Fate::Lost => observer.note(&format!(
                    "Shard {shard} was lost. What it left undone is submitted again."
                )),
                // A shard that ran out of its part of the budget may fit in what the others left.
                Fate::Stopped(error) if error.exit == Exit::Incomplete && fruitless == 0 => {
                    observer.note(&error.to_string())
                }
                Fate::Stopped(error) => return Err(error),
            }
        }
        if fruitless == MAX_FRUITLESS {
            return Err(Error::new(format!(
                "{MAX_FRUITLESS} job arrays in a row ended without a run"
            ))
            .at(&array.folder)
            .help("see the jobs' output here; the workers must share this folder and this binary")
            .exit(Exit::Incomplete));
        }
    }
    // Nothing is left to run, but a lost shard may have left a run to publish.
    run::run(collection, study, options, observer)
}

fn graded(logs: &Logs) -> usize {
    logs.runs.iter().filter(|run| run.passed().is_some()).count()
}

fn progress(logs: &Logs) -> usize {
    graded(logs) + logs.journal.ranked().count()
}

fn waiting_shards(
    lock: &Lock,
    logs: &Logs,
    plan: &[Planned],
    due: &Due,
    count: usize,
) -> Vec<Shard> {
    // One block goes first, so that a wrong key costs one call and the budget learns what a run costs.
    if graded(logs) == 0 {
        return Shard::all(plan.len()).take(1).collect();
    }
    let completion = Completion::of(lock, logs);
    let has_work = |shard: &Shard| !completion.unfinished(shard.share(plan), due).is_empty();
    Shard::all(count.min(plan.len())).filter(has_work).collect()
}

fn shard_arguments(study: &StudyName, options: &Options) -> Vec<String> {
    let switches = [
        (options.no_sandbox, "--no-sandbox"),
        (options.accept_change, "--accept-change"),
        (options.as_registered, "--as-registered"),
    ];
    let mut arguments = vec!["run".to_owned(), study.to_string()];
    arguments.extend(switches.into_iter().filter(|(set, _)| *set).map(|(_, flag)| flag.to_owned()));
    arguments.extend(options.jobs.map(|jobs| format!("--jobs={jobs}")));
    arguments.extend(signature::key_file().map(|file| format!("--sign={}", file.display())));
    arguments.extend(options.budget_usd.map(|usd| format!("--budget={usd}")));
    arguments
}
