//! Ctrl-C and SIGTERM. The first asks the command to stop after its batch; a second ends the tool.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Read, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

/// How often a wait looks for a signal.
const POLL: Duration = Duration::from_millis(50);

/// The first signal that came, or 0.
static SIGNAL: AtomicI32 = AtomicI32::new(0);
static TEMPORARY_FILES: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// The error of a command that stopped early because it was asked to.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;

pub fn listen() {
    // If this fails, a signal ends the tool at once, which is as safe as a lost connection.
    let Ok(mut signals) = Signals::new([SIGINT, SIGTERM]) else {
        return;
    };
    thread::spawn(move || {
        for signal in &mut signals {
            if SIGNAL.swap(signal, Ordering::Relaxed) != 0 {
                exit();
            }
            if io::stderr().is_terminal() {
                let _ = writeln!(
                    io::stderr(),
                    "\nxhash: stopping; press Ctrl-C again to stop at once"
                );
            }
        }
    });
}

pub fn requested() -> bool {
    SIGNAL.load(Ordering::Relaxed) != 0
}

/// Fails with [`Interrupted`] once a signal has come. Call it between batches.
pub fn check() -> Result<()> {
    ensure!(!requested(), Interrupted);
    Ok(())
}

/// Sleeps, but no longer than until a signal comes.
pub fn sleep(duration: Duration) {
    let end = Instant::now() + duration;
    while !requested()
        && let Some(left) = end.checked_duration_since(Instant::now())
    {
        thread::sleep(left.min(POLL));
    }
}

/// Names a file to remove if a second signal leaves no time for destructors.
pub fn remove_on_exit(path: PathBuf) {
    let mut files = (TEMPORARY_FILES.lock()).unwrap_or_else(PoisonError::into_inner);
    files.push(path);
}

/// Ends the process by the signal that came, so that a shell script which runs the tool stops too.
pub fn exit() {
    let files = (TEMPORARY_FILES.lock()).unwrap_or_else(PoisonError::into_inner);
    for path in files.iter() {
        let _ = fs::remove_file(path);
    }
    let _ = emulate_default_handler(SIGNAL.load(Ordering::Relaxed));
}

/// An input that may stay silent, such as a pipe. A signal makes a read of it fail.
pub struct Input(pub File);

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wait = Timespec::try_from(POLL).ok();
        while !requested() {
            if retry_on_intr(|| poll(&mut [PollFd::new(&self.0, PollFlags::IN)], wait.as_ref()))?
                > 0
            {
                return self.0.read(buffer);
            }
        }
        Err(io::Error::other(Interrupted))
    }
}
