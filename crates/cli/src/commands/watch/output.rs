//! Printing entries, and learning how many of them have reached the reader.

use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::FileTypeExt;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::ioctl_fionread;

use crate::ui::{interrupt, output_file};

const SHORTEST_PAUSE: Duration = Duration::from_micros(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

/// Returns how many of the lines were taken. That is all of them, unless there was an error or Ctrl-C.
pub fn print(lines: impl Iterator<Item = String>) -> (usize, io::Result<()>) {
    let mut out = match output_file::stdout() {
        Ok(out) => out,
        Err(error) => return (0, Err(error)),
    };
    let (mut written, mut ends, mut result) = (0, Vec::new(), Ok(()));
    for line in lines {
        // A line that fails halfway counts as unread bytes of those before it, which is on the safe side.
        result = out.write_all(format!("{line}\n").as_bytes());
        if result.is_err() {
            break;
        }
        written += line.len() + 1;
        ends.push(written);
    }
    // What a pipe holds is lost if its reader ends.
    let is_pipe = out.metadata().is_ok_and(|it| it.file_type().is_fifo());
    let (mut unread, mut pause) = (if is_pipe { written } else { 0 }, SHORTEST_PAUSE);
    while unread > 0 {
        // With no event asked for, only a pipe that has no reader is ready.
        let mut pipe = [PollFd::new(&out, PollFlags::empty())];
        let is_closed = poll(&mut pipe, Some(&Timespec::default())) == Ok(1);
        unread = ioctl_fionread(&out).map_or(written, |bytes| bytes as usize);
        if unread > 0 && is_closed {
            result = Err(ErrorKind::BrokenPipe.into());
        }
        if unread == 0 || result.is_err() || interrupt::requested() {
            break;
        }
        interrupt::sleep(pause);
        pause = LONGEST_PAUSE.min(pause * 2);
    }
    (ends.partition_point(|end| end + unread <= written), result)
}
