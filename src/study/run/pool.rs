//! A few threads over a list of work, which all stop at the first failure.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use crate::base::interrupt;
use crate::error::{Error, Result};

/// The first failure of any thread. The others finish the run they are in, since it is paid for.
#[derive(Default)]
pub struct Halt(OnceLock<Error>);

impl Halt {
    /// Fails once the work should stop.
    pub fn check(&self) -> Result<()> {
        match self.0.get() {
            Some(error) => Err(error.clone()),
            None if interrupt::requested() => Err(interrupt::error()),
            None => Ok(()),
        }
    }

    pub fn sleep(&self, duration: Duration) -> Result<()> {
        let until = Instant::now() + duration;
        while let Some(left) = until.checked_duration_since(Instant::now()) {
            self.check()?;
            std::thread::sleep(left.min(Duration::from_millis(100)));
        }
        Ok(())
    }
}

pub fn for_each<T: Sync>(
    items: &[T],
    jobs: usize,
    work: impl Fn(&T, &Halt) -> Result<()> + Sync,
) -> Result<()> {
    let (halt, next) = (Halt::default(), AtomicUsize::new(0));
    std::thread::scope(|threads| {
        for _ in 0..jobs.min(items.len()) {
            threads.spawn(|| {
                while let Some(item) = items.get(next.fetch_add(1, Ordering::Relaxed)) {
                    if let Err(error) = halt.check().and_then(|()| work(item, &halt)) {
                        halt.0.get_or_init(|| error);
                        return;
                    }
                }
            });
        }
    });
    halt.0.into_inner().map_or(Ok(()), Err)
}
