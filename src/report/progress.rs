//! Progress on standard error: a live bar on a terminal, and elsewhere a line now and then.

use std::io::IsTerminal;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::publish::control_in_words;
use super::terminal;
use crate::base::text;
use crate::format::collection::Collection;
use crate::format::study::StudyName;
use crate::receipt::verdict::figures;
use crate::study::run::Observer;
use crate::study::sequence;

/// The time between lines where there is no terminal: short enough to show that a CI job is alive.
const LINE_EVERY: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct Progress {
    stage: Mutex<Option<Stage>>,
    study: Option<(Collection, StudyName)>,
    /// The runs that the study's plan expects. They are simulated, so not before they are shown.
    likely_runs: OnceLock<Option<u64>>,
}

struct Stage {
    bar: ProgressBar,
    began: Instant,
    done_at_start: u64,
    jobs: u64,
    last_line: Instant,
    spent_usd: Option<f64>,
    closed: Vec<String>,
}

impl Progress {
    /// For a study's own runs, which its rule may stop early.
    pub fn of_study(collection: &Collection, study: &StudyName) -> Self {
        Self { study: Some((collection.clone(), study.clone())), ..Self::default() }
    }

    fn stage(&self) -> MutexGuard<'_, Option<Stage>> {
        self.stage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn show(&self, stage: &mut Stage) {
        if stage.bar.is_hidden() && stage.last_line.elapsed() < LINE_EVERY {
            return;
        }
        let likely = *self.likely_runs.get_or_init(|| {
            let (collection, study) = self.study.as_ref()?;
            sequence::likely_runs(collection, study).ok().map(|runs| runs as u64)
        });
        let (done, total) = (stage.bar.position(), stage.bar.length().unwrap_or(0));
        let message = stage.message(done, total, likely, stage.began.elapsed());
        if stage.bar.is_hidden() {
            terminal::note(format!("{}: {done}/{total} runs, {message}", stage.bar.prefix()));
            stage.last_line = Instant::now();
        }
        stage.bar.set_message(message);
    }
}

impl Stage {
    fn new(bar: ProgressBar, jobs: usize) -> Self {
        let (now, done_at_start, jobs) = (Instant::now(), bar.position(), jobs as u64);
        Self {
            bar,
            began: now,
            done_at_start,
            jobs,
            last_line: now,
            spent_usd: None,
            closed: Vec::new(),
        }
    }

    /// The money spent, the likely end and the closed controls.
    fn message(&self, done: u64, total: u64, likely: Option<u64>, elapsed: Duration) -> String {
        // The other runs in flight are on average half done, which matters when there are many.
        let under_way = self.jobs.saturating_sub(1).min(total.saturating_sub(done)) as f64 / 2.0;
        let each = elapsed.as_secs_f64() / ((done - self.done_at_start) as f64 + under_way);
        let until = |end: u64| span(each * (end.saturating_sub(done) as f64 - under_way).max(1.0));
        let end = match likely.filter(|likely| *likely < total) {
            _ if done >= total => "done".into(),
            _ if done == self.done_at_start => "timing the first run".into(),
            Some(likely) if likely > done => {
                format!(
                    "likely to end near run {likely}, in {} (at most {})",
                    until(likely),
                    until(total)
                )
            }
            Some(_) => format!("at most {} left", until(total)),
            None => format!("about {} left", until(total)),
        };
        let spent = self.spent_usd.map(|usd| format!("${usd:.2} spent"));
        let closed: Vec<String> = self.closed.iter().map(|name| control_in_words(name)).collect();
        let closed = (!closed.is_empty()).then(|| format!("beat {}", figures::list(&closed)));
        spent.into_iter().chain([end]).chain(closed).collect::<Vec<_>>().join("; ")
    }
}

impl Observer for Progress {
    fn begin(&self, label: &str, done: usize, total: usize, jobs: usize) {
        let is_live = std::io::stderr().is_terminal();
        let bar = if is_live { ProgressBar::new(total as u64) } else { ProgressBar::hidden() };
        let style = ProgressStyle::with_template(
            "{prefix:.bold} {bar:20} {pos}/{len} runs, {elapsed}\n  {wide_msg}",
        );
        let bar = bar
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
            .with_prefix(label.to_owned())
            .with_position(done as u64);
        bar.set_length(total as u64);
        bar.set_message("timing the first run");
        if is_live {
            bar.enable_steady_tick(Duration::from_millis(500));
        }
        *self.stage() = Some(Stage::new(bar, jobs));
    }

    fn advance(&self, spent_usd: Option<f64>) {
        let Some(stage) = &mut *self.stage() else { return };
        stage.bar.inc(1);
        stage.spent_usd = spent_usd;
        self.show(stage);
    }

    fn look(&self, closed: &[String], most_runs_left: usize) {
        let Some(stage) = &mut *self.stage() else { return };
        stage.closed = closed.iter().map(|control| text::one_line(control)).collect();
        stage.bar.set_length(stage.bar.position() + most_runs_left as u64);
        self.show(stage);
    }

    fn note(&self, line: &str) {
        let print = || terminal::note(text::one_line(line));
        match &*self.stage() {
            Some(stage) => stage.bar.suspend(print),
            None => print(),
        }
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

fn span(seconds: f64) -> String {
    match seconds.ceil() as u64 {
        seconds @ ..100 => format!("{seconds} s"),
        seconds @ ..6000 => format!("{} min", (seconds + 30) / 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds % 3600 / 60),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn progress_shows_the_money_the_likely_end_and_the_closed_controls() {
        let mut stage = Stage::new(ProgressBar::hidden(), 1);
        (stage.spent_usd, stage.closed) = (Some(4.5), vec!["matched".into(), "off".into()]);
        let after_an_hour = |done| stage.message(done, 300, Some(150), Duration::from_secs(3600));

        assert_eq!(
            after_an_hour(100),
            "$4.50 spent; likely to end near run 150, in 30 min (at most 2 h 0 min); beat the `matched` placebo and no skill"
        );
        assert_eq!(
            after_an_hour(200),
            "$4.50 spent; at most 30 min left; beat the `matched` placebo and no skill"
        );
    }
}
