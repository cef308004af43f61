//! Where an export goes. A file is written under a temporary name, so that a failure leaves the
//! previous one as it was.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use tempfile::{Builder, TempPath};

pub fn stdout() -> io::Result<File> {
    Ok(io::stdout().as_fd().try_clone_to_owned()?.into())
}

/// Whether the path is `-` or another name for standard output, such as `/dev/stdout`.
pub fn is_stdout(path: &Path) -> bool {
    let same_file = || -> io::Result<bool> {
        let (stdout, named) = (stdout()?.metadata()?, path.metadata()?);
        Ok((named.dev(), named.ino()) == (stdout.dev(), stdout.ino()))
    };
    path == "-" || same_file().unwrap_or(false)
}

/// Also returns the file's temporary name and its final one. A pipe or a device is written directly.
pub fn create(path: &Path) -> io::Result<(File, Option<(TempPath, PathBuf)>)> {
    let target = match File::options().write(true).open(path) {
        Ok(file) if !file.metadata()?.is_file() => return Ok((file, None)),
        // Replace the file that a symbolic link points to, and not the link.
        Ok(_) => path.canonicalize()?,
        Err(error) if error.kind() == ErrorKind::NotFound => path.to_owned(),
        Err(error) => return Err(error),
    };
    let folder = target.parent().unwrap_or(&target);
    let temporary = Builder::new()
        .prefix("xhash-export-")
        .suffix(".tmp")
        .tempfile_in(folder)?;
    super::interrupt::remove_on_exit(temporary.path().into());
    let (file, name) = temporary.into_parts();
    Ok((file, Some((name, target))))
}
