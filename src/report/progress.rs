//! Progress on standard error: a live bar on a terminal, and elsewhere a line now and then.

use std::io::IsTerminal;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::terminal;
use crate::base::text;
use crate::protocol::run::Observer;

/// The time between lines where there is no terminal: short enough to show that a CI job is alive.
const LINE_EVERY: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct Progress(Mutex<Option<Stage>>);

struct Stage {
    bar: ProgressBar,
    began: Instant,
    done_at_start: u64,
    jobs: u64,
    last_line: Instant,
}

impl Progress {
    fn stage(&self) -> MutexGuard<'_, Option<Stage>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Observer for Progress {
    fn begin(&self, label: &str, done: usize, total: usize, jobs: usize) {
        let bar = if std::io::stderr().is_terminal() {
            ProgressBar::new(total as u64)
        } else {
            ProgressBar::hidden()
        };
        let style = ProgressStyle::with_template(
            "{prefix:.bold} {bar:20} {pos}/{len} runs, {elapsed}, {wide_msg}",
        );
        let bar = bar
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
            .with_prefix(label.to_owned())
            .with_position(done as u64);
        bar.set_length(total as u64);
        bar.set_message("timing the first run");
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(500));
        }
        *self.stage() = Some(Stage {
            bar,
            began: Instant::now(),
            done_at_start: done as u64,
            jobs: jobs as u64,
            last_line: Instant::now(),
        });
    }

    fn advance(&self, spent_usd: Option<f64>) {
        let Some(stage) = &mut *self.stage() else { return };
        stage.bar.inc(1);
        let (done, total) = (stage.bar.position(), stage.bar.length().unwrap_or(0));
        // The other runs in flight are on average half done, which matters when there are many.
        let left = total.saturating_sub(done);
        let under_way = stage.jobs.saturating_sub(1).min(left) as f64 / 2.0;
        let each =
            stage.began.elapsed().as_secs_f64() / ((done - stage.done_at_start) as f64 + under_way);
        let spent = spent_usd.map_or(String::new(), |usd| format!(", ${usd:.2} spent"));
        let message = format!("about {} left{spent}", span(each * (left as f64 - under_way)));
        if stage.bar.is_hidden() && stage.last_line.elapsed() >= LINE_EVERY {
            terminal::note(format!("{}: {done}/{total} runs, {message}", stage.bar.prefix()));
            stage.last_line = Instant::now();
        }
        stage.bar.set_message(message);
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
