//! Hands an id from rank 0 to the others, over one TCP connection each.
//!
//! A rank sends a greeting of fixed length and its number, and gets the id. Rank 0 drops any other
//! connection, so a rank that is early for its next communicator just tries again.

use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use gpu_core::{Error, ErrorKind, Result};

use crate::engine::Patience;
use crate::{Id, Placement};

/// How long one connection may take.
const ANSWER: Duration = Duration::from_secs(2);
const GREETING: usize = 256;

/// Gives every rank the id that `make` gives rank 0.
pub(crate) fn share(
    place: &Placement,
    patience: Patience,
    make: impl FnOnce() -> Result<Id>,
) -> Result<Id> {
    static MEETINGS: AtomicU64 = AtomicU64::new(0);
    meet(place, MEETINGS.fetch_add(1, Relaxed), patience, make)
}

fn meet(
    place: &Placement,
    meeting: u64,
    patience: Patience,
    make: impl FnOnce() -> Result<Id>,
) -> Result<Id> {
    let (host, port) = place.rendezvous.clone()?;
    let unusable = |error: io::Error| {
        Error::new(ErrorKind::Unavailable, format!("ranks cannot meet at {host}:{port}: {error}"))
            .with_remedy("set STREAMEXEC_RENDEZVOUS to rank 0's host and a free port")
    };
    let mut greeting = format!("streamexec {meeting} {} {}", place.size(), place.job).into_bytes();
    greeting.resize(GREETING, 0);
    let addresses: Vec<_> = (&*host, port).to_socket_addrs().map_err(unusable)?.collect();

    if place.rank() > 0 {
        greeting.extend((place.rank() as u64).to_le_bytes());
        let id = patience.poll(|| Ok(addresses.iter().find_map(|at| ask(at, &greeting).ok())))?;
        return id.ok_or_else(|| patience.run_out(format!("rank 0 at {host}:{port}")));
    }

    let listener = listen(&host, port, &addresses).map_err(unusable)?;
    let (id, mut absent) = (make()?, (1..place.size() as u64).collect::<BTreeSet<_>>());
    let done = patience.poll(|| {
        if let Ok(rank) = answer(&listener, &greeting, id) {
            absent.remove(&rank);
        }
        Ok(absent.is_empty().then_some(id))
    })?;
    done.ok_or_else(|| {
        let first: Vec<_> = absent.iter().take(16).collect();
        patience.run_out(format!(
            "{} of {} ranks, among them {first:?}",
            absent.len(),
            place.size()
        ))
    })
}

/// On its own machine a host's name can stand for loopback, which other machines do not reach.
fn listen(host: &str, port: u16, addresses: &[SocketAddr]) -> io::Result<TcpListener> {
    let listener = if host == "localhost" || host.parse::<IpAddr>().is_ok() {
        TcpListener::bind(addresses)
    } else if addresses.iter().any(SocketAddr::is_ipv4) {
        TcpListener::bind((Ipv4Addr::UNSPECIFIED, port))
    } else {
        TcpListener::bind((Ipv6Addr::UNSPECIFIED, port))
    }?;
    listener.set_nonblocking(true).map(|()| listener)
}

fn ask(address: &SocketAddr, request: &[u8]) -> io::Result<Id> {
    let (mut connection, mut id) = (TcpStream::connect_timeout(address, ANSWER)?, [0; Id::LEN]);
    connection.set_read_timeout(Some(ANSWER * 4))?;
    connection.write_all(request)?;
    connection.read_exact(&mut id)?;
    connection.write_all(&[1]).map(|()| Id::from_bytes(id))
}

/// Gives the rank that has confirmed the id.
fn answer(listener: &TcpListener, greeting: &[u8], id: Id) -> io::Result<u64> {
    let (mut connection, mut heard, mut rank) = (listener.accept()?.0, [0; GREETING], [0; 8]);
    connection.set_nonblocking(false)?;
    connection.set_read_timeout(Some(ANSWER))?;
    connection.read_exact(&mut heard)?;
    connection.read_exact(&mut rank)?;
    if heard != greeting {
        return Err(io::ErrorKind::InvalidData.into());
    }
    connection.write_all(&id.to_bytes())?;
    connection.read_exact(&mut [0]).map(|()| u64::from_le_bytes(rank))
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;
    use crate::placement::tests::under;

    /// What each of these ranks of three gets, in the meeting that is given with it.
    fn outcomes<const N: usize>(ranks: [(usize, u64); N], timeout: Duration) -> [Result<Id>; N] {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let threads = ranks.map(|(rank, meeting)| {
            let place =
                format!("RANK={rank} WORLD_SIZE=3 LOCAL_RANK=0 STREAMEXEC_RENDEZVOUS={address}");
            let make = move || Ok(Id::from_bytes([7 + rank as u8; Id::LEN]));
            thread::spawn(move || meet(&under(&place)?, meeting, Patience(Some(timeout)), make))
        });
        threads.map(|thread| thread.join().unwrap())
    }

    #[test]
    fn every_rank_gets_the_id_of_rank_zero() {
        let ids = outcomes([(2, 0), (1, 0), (0, 0)], Duration::from_secs(60)).map(Result::unwrap);
        assert_eq!(ids, [Id::from_bytes([7; Id::LEN]); 3]);
    }

    #[test]
    fn a_rank_that_is_at_another_meeting_is_turned_away_and_named() {
        let [root, _, stray] = outcomes([(0, 0), (1, 0), (2, 1)], Duration::from_secs(2));
        let (root, stray) = (root.unwrap_err(), stray.unwrap_err());
        assert_eq!([root.kind(), stray.kind()], [ErrorKind::TimedOut; 2]);
        assert!(root.message().ends_with("1 of 3 ranks, among them [2]"), "{root}");
        assert!(stray.message().contains("rank 0 at 127.0.0.1:"), "{stray}");
    }
}
