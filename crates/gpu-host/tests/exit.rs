//! A release in the background ends before a library's exit handler runs, even that of a library
//! which was loaded after the device. It has no test harness, since it needs the main thread.
//! A child exits from another thread, and the parent returns from `main`.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn main() -> gpu_core::Result<()> {
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
    use std::sync::mpsc::{Sender, channel};

    static IS_DESTROYED: AtomicBool = AtomicBool::new(false);

    /// A library's handle, which takes a while to destroy.
    struct Handle(Sender<()>);

    impl Drop for Handle {
        fn drop(&mut self) {
            let _ = self.0.send(());
            std::thread::sleep(std::time::Duration::from_millis(100));
            IS_DESTROYED.store(true, SeqCst);
        }
    }

    extern "C" fn shut_library_down() {
        assert!(IS_DESTROYED.load(SeqCst), "the library shuts down under a call to it");
    }

    fn begin_release() -> gpu_core::Result<()> {
        // A thread's ordinary end is no exit, and must not stop the releases.
        for _ in 0..3 {
            assert!(
                std::thread::spawn(|| gpu_host::new_device().is_ok()).join().is_ok_and(|it| it)
            );
        }
        let (device, (begin, has_begun)) = (gpu_host::new_device()?, channel());
        // SAFETY: the handler lasts as long as the process.
        assert_eq!(unsafe { libc::atexit(shut_library_down) }, 0);
        // SAFETY: there are no elements.
        drop(unsafe { device.adopt_memory::<u8>(gpu_core::DevicePtr::NULL, 0, Handle(begin)) }?);
        assert!(has_begun.recv_timeout(std::time::Duration::from_secs(60)).is_ok());
        Ok(())
    }

    // SAFETY: the process has only this thread.
    let child = unsafe { libc::fork() };
    if child == 0 {
        let _ = std::thread::spawn(|| std::process::exit(begin_release().is_err().into())).join();
        std::process::abort();
    }
    let mut status = -1;
    // SAFETY: it writes one integer.
    assert_eq!((unsafe { libc::waitpid(child, &mut status, 0) }, status), (child, 0));
    begin_release()
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn main() {
    println!("ignored: only glibc runs thread-local destructors before it runs exit handlers");
}
