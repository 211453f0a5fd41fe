//! A script's standard streams, as the C library and its child processes see them.

use std::io::{self, PipeReader};
#[cfg(unix)]
use std::os::fd::{AsFd, AsRawFd, OwnedFd as Owned};
#[cfg(windows)]
use std::os::windows::io::{AsHandle, AsRawHandle, IntoRawHandle, OwnedHandle as Owned};

/// Copies of standard input and output, which no child process inherits.
pub fn set_aside() -> io::Result<[Owned; 2]> {
    let (input, output) = (io::stdin(), io::stdout());
    #[cfg(unix)]
    let (input, output) = (input.as_fd(), output.as_fd());
    #[cfg(windows)]
    let (input, output) = (input.as_handle(), output.as_handle());
    Ok([input.try_clone_to_owned()?, output.try_clone_to_owned()?])
}

/// Makes them standard input, output and error.
pub fn replace(streams: [Owned; 3]) -> io::Result<()> {
    for (number, stream) in (0..).zip(streams) {
        #[cfg(unix)]
        let descriptor = stream.as_raw_fd();
        #[cfg(windows)]
        // SAFETY: The C library becomes the handle's owner.
        let descriptor = unsafe { libc::open_osfhandle(stream.into_raw_handle() as _, 0) };
        // SAFETY: The standard descriptors stay open, so whoever uses them still can.
        if unsafe { libc::dup2(descriptor, number) } < 0 {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}

/// Which pipes have something to read. A wait gives `None` if nothing can ever write to them again.
#[cfg(unix)]
pub fn readable(pipes: [&PipeReader; 2], may_wait: bool) -> Option<[bool; 2]> {
    let mut polled =
        pipes.map(|pipe| libc::pollfd { fd: pipe.as_raw_fd(), events: libc::POLLIN, revents: 0 });
    // SAFETY: There are two.
    unsafe { libc::poll(polled.as_mut_ptr(), 2, if may_wait { -1 } else { 0 }) };
    let has_ended = polled.iter().any(|pipe| pipe.revents == libc::POLLHUP);
    (!has_ended || !may_wait).then(|| polled.map(|pipe| pipe.revents & libc::POLLIN != 0))
}

/// Such a pipe cannot be waited for without reading it, so a wait is a short sleep.
#[cfg(windows)]
pub fn readable(pipes: [&PipeReader; 2], may_wait: bool) -> Option<[bool; 2]> {
    use std::ptr::null_mut;
    use windows_sys::Win32::System::Pipes::PeekNamedPipe;

    let look = |pipe: &PipeReader| {
        let (pipe, mut bytes) = (pipe.as_raw_handle(), 0);
        // SAFETY: It is given no buffer, and a place for the count.
        unsafe { PeekNamedPipe(pipe, null_mut(), 0, null_mut(), &mut bytes, null_mut()) };
        bytes > 0
    };
    let ready = pipes.map(look);
    if may_wait && ready == [false; 2] {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    Some(ready)
}
