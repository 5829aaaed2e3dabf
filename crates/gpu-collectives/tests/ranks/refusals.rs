//! What is refused before anything is queued.

use gpu_collectives::{Id, Options, Reduction::Sum};
use gpu_core::{ErrorKind, View};

#[test]
fn wrong_lengths_ranks_types_and_devices_are_refused_and_change_nothing() {
    let device = gpu_host::new_device().unwrap();
    // SAFETY: there is no other rank.
    let join = |()| unsafe { Options::new().join_all(std::slice::from_ref(&device)) };
    let [world, other] = &[(); 2].map(join).map(|ranks| ranks.unwrap().remove(0));
    let stream = device.stream().unwrap();
    let [a, b] = &[1i32, 2].map(|value| View::from(stream.upload(&[value; 4]).unwrap()));
    let (head, tail) = (a.view(..3).unwrap(), a.view(1..).unwrap());
    let sound = || world.all_reduce(b.write(), a, Sum);
    for (group, cause) in [
        (world.all_reduce(b.write(), &head, Sum), "from 3 elements into 4"),
        (world.reduce(b.write(), &head, Sum, 0), "from 3 elements into 4"),
        (world.all_gather(b.write(), &head), "one source for each of 1 ranks"),
        (world.reduce_scatter(head.write(), b, Sum), "one share for each of 1 ranks"),
        (sound().and(world.send(a, 1)), "`send` names rank 1"),
        (world.all_reduce_in_place(b.write().cast::<i16>().unwrap(), Sum), "reducing i16"),
        (world.all_reduce(head.write(), &tail, Sum), "overlap"),
        (sound().and(world.broadcast(a.write(), 0)), "`all_reduce` and `broadcast` overlap"),
        (sound().and(world.send(a, 0)), "needs a receive"),
        (sound().and(other.group()), "two communicators"),
    ] {
        let error = group.queue(&stream).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
    let elsewhere = gpu_host::new_device().unwrap().stream().unwrap();
    assert_eq!(sound().queue(&elsewhere).unwrap_err().kind(), ErrorKind::WrongDevice);
    assert_eq!([a, b].map(|it| stream.download(it).unwrap()), [[1; 4], [2; 4]]);
}

#[test]
fn an_id_survives_as_text() {
    let id = Id::from_bytes(std::array::from_fn(|at| 2 * at as u8));
    assert_eq!(format!("{id}\r\n").to_uppercase().parse::<Id>().unwrap(), id);
    assert!(id.to_string()[2..].parse::<Id>().is_err());
    assert!(id.to_string().replace('a', "g").parse::<Id>().is_err());
}
