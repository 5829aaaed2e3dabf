//! Passes file descriptors to other processes, over a Unix socket with an abstract name.
//!
//! An importer sends the 16 bytes of a handle's key. The answer is the descriptor with one line of
//! text, or nothing if the key is unknown.

use std::collections::BTreeMap;
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;
use std::{process, thread};

use gpu_core::{Error, ErrorKind, Result};
use rustix::net::{
    self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};

use crate::{Handle, cannot, lock};

/// How long either side waits for the other, which may have been stopped.
const TIMEOUT: Duration = Duration::from_secs(10);

/// What a handle names. It can be imported while this value exists.
pub(crate) struct Export {
    descriptor: OwnedFd,
    /// What it is, in words that the importer compares with what it expects.
    kind: String,
    bytes: usize,
}

struct Server {
    /// A forked child has the parent's table, but not its thread.
    process: u32,
    name: u128,
    exports: BTreeMap<u128, Weak<Export>>,
}

static SERVER: Mutex<Option<Server>> = Mutex::new(None);

/// Makes a descriptor available to other processes.
pub(crate) fn offer(
    descriptor: OwnedFd,
    kind: String,
    bytes: usize,
) -> Result<(Arc<Export>, Handle)> {
    let failed = cannot("export to other processes");
    let mut slot = lock(&SERVER);
    let server = match slot.take().filter(|server| server.process == process::id()) {
        Some(server) => slot.insert(server),
        None => slot.insert(start().map_err(&failed)?),
    };
    let (export, key) = (Arc::new(Export { descriptor, kind, bytes }), random().map_err(failed)?);
    server.exports.retain(|_, export| export.strong_count() > 0);
    server.exports.insert(key, Arc::downgrade(&export));
    Ok((export, Handle { server: server.name, key }))
}

/// Fetches the descriptor that a handle names, with its size in bytes.
pub(crate) fn fetch(handle: &Handle, expected: &str) -> Result<(OwnedFd, usize)> {
    let answer = ask(handle).or_else(|cause| match cause.kind() {
        io::ErrorKind::ConnectionRefused | io::ErrorKind::ConnectionReset => Ok(None),
        _ => Err(cannot("reach the exporting process")(cause)),
    })?;
    let (descriptor, kind, bytes) = answer.ok_or_else(|| {
        let remedy =
            "import it as the same user on the same machine, while its creator still has it";
        Error::new(ErrorKind::NotFound, "the handle is stale or damaged").with_remedy(remedy)
    })?;
    if kind != expected {
        let message = format!("the handle is for {kind}, not {expected}");
        return Err(Error::new(ErrorKind::InvalidArgument, message));
    }
    Ok((descriptor, bytes))
}

fn ask(handle: &Handle) -> io::Result<Option<(OwnedFd, String, usize)>> {
    let mut socket = UnixStream::connect_addr(&address(handle.server)?)?;
    if !admit(&socket)? {
        return Ok(None);
    }
    socket.write_all(&handle.key.to_le_bytes())?;
    let (mut text, mut space) =
        ([0; 256], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let parts = &mut [IoSliceMut::new(&mut text)];
    let len = net::recvmsg(&socket, parts, &mut control, RecvFlags::CMSG_CLOEXEC)?.bytes;
    let Some(RecvAncillaryMessage::ScmRights(mut descriptors)) = control.drain().next() else {
        return Ok(None);
    };
    let mut parse = || {
        let (bytes, kind) = str::from_utf8(&text[..len]).ok()?.split_once(' ')?;
        Some((descriptors.next()?, kind.to_owned(), bytes.parse().ok()?))
    };
    Ok(parse())
}

fn start() -> io::Result<Server> {
    let name = random()?;
    let listener = UnixListener::bind_addr(&address(name)?)?;
    thread::Builder::new().name("gpu-ipc".into()).spawn(move || {
        for socket in listener.incoming() {
            // The importer reports its own failure. The pause is for a lack of descriptors.
            if socket.and_then(answer).is_err() {
                thread::sleep(Duration::from_millis(1));
            }
        }
    })?;
    Ok(Server { process: process::id(), name, exports: BTreeMap::new() })
}

fn answer(mut socket: UnixStream) -> io::Result<()> {
    if !admit(&socket)? {
        return Ok(());
    }
    let mut key = [0; 16];
    socket.read_exact(&mut key)?;
    let find = |server: &Server| server.exports.get(&u128::from_le_bytes(key))?.upgrade();
    let Some(export) = lock(&SERVER).as_ref().and_then(find) else { return Ok(()) };
    let text = format!("{} {}", export.bytes, export.kind);
    let descriptors = [export.descriptor.as_fd()];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    net::sendmsg(&socket, &[IoSlice::new(text.as_bytes())], &mut control, SendFlags::NOSIGNAL)?;
    Ok(())
}

/// Sets the timeout, and tells whether the other end belongs to this user.
fn admit(socket: &UnixStream) -> io::Result<bool> {
    socket.set_read_timeout(Some(TIMEOUT))?;
    Ok(net::sockopt::socket_peercred(socket)?.uid == rustix::process::geteuid())
}

fn address(server: u128) -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(format!("streamexec-ipc-{server:032x}"))
}

fn random() -> io::Result<u128> {
    let mut bytes = [0; 16];
    rustix::rand::getrandom(&mut bytes, rustix::rand::GetRandomFlags::empty())?;
    Ok(u128::from_le_bytes(bytes))
}
