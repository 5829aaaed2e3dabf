//! Streams are ordered by what they read and write, with no event written by the user.

use gpu_core::{Buffer, Device, Result, Stream};

use crate::fixture::{Add, MIB, Random, assert_same, delay, words};

cases! {
    __ordering_cases;
    Shared read_waits_for_a_write_on_another_stream,
    Shared write_waits_for_a_read_on_another_stream,
    Shared write_waits_for_a_write_on_another_stream,
    Shared write_waits_for_every_reader,
    Shared slices_views_and_casts_carry_the_order_of_their_buffer,
    Shared large_transfers_wait_for_other_streams,
    Shared dropped_or_forgotten_buffer_is_not_reused_while_a_stream_reads_it,
    Shared write_to_a_dropped_buffer_does_not_spoil_its_next_owner,
    Shared work_of_a_dropped_stream_still_runs_and_is_waited_for,
    Shared buffer_that_settles_on_one_stream_can_still_cross_again,
    Shared pipeline_of_three_streams_needs_no_events,
    Shared random_work_on_four_streams_equals_the_same_work_in_sequence,
}

const LEN: usize = 300;

type Write<'a> = &'a dyn Fn(&Stream, &mut Buffer<u32>, u32) -> Result<()>;
/// Queues a read, and gives a buffer that gets what was read.
type Read<'a> = &'a dyn Fn(&Stream, &Buffer<u32>) -> Result<Buffer<u32>>;

/// Runs `check` with each way to write a buffer, beside a way to read one.
fn with_each_operation(
    device: &Device,
    check: impl Fn(&Stream, &Stream, Write, Read) -> Result<()>,
) -> Result<()> {
    let (a, b, add) = (device.stream()?, device.stream()?, Add::on(device)?);
    let zeros = a.zeros::<u32>(LEN)?;
    let by_copy: Read = &|stream, from| {
        let mut to = stream.alloc(LEN)?;
        stream.copy(&mut to, from).map(|()| to)
    };
    let by_kernel: Read = &|stream, from| {
        let mut to = stream.alloc(LEN)?;
        add.run(stream, &mut to, from, 0).map(|()| to)
    };
    check(&a, &b, &|stream, to, value| stream.fill(to, value), by_kernel)?;
    check(&a, &b, &|stream, to, value| stream.upload_into(to, &[value; LEN]), by_copy)?;
    check(&a, &b, &|stream, to, value| add.run(stream, to, &zeros, value), by_kernel)?;
    check(&a, &b, &|stream, to, value| stream.copy(to, &stream.upload(&[value; LEN])?), by_copy)
}

fn read_waits_for_a_write_on_another_stream(device: &Device) -> Result<()> {
    with_each_operation(device, |a, b, write, read| {
        let mut buffer = a.zeros(LEN)?;
        delay(a)?;
        write(a, &mut buffer, 1)?;
        assert_same(&b.download(&read(b, &buffer)?)?, &[1; LEN], "the read");
        Ok(())
    })
}

fn write_waits_for_a_read_on_another_stream(device: &Device) -> Result<()> {
    with_each_operation(device, |a, b, write, read| {
        let mut buffer = a.upload(&[1; LEN])?;
        delay(a)?;
        let seen = read(a, &buffer)?;
        write(b, &mut buffer, 2)?;
        assert_same(&a.download(&seen)?, &[1; LEN], "the read");
        Ok(())
    })
}

fn write_waits_for_a_write_on_another_stream(device: &Device) -> Result<()> {
    with_each_operation(device, |a, b, write, _| {
        let mut buffer = a.alloc(LEN)?;
        delay(a)?;
        write(a, &mut buffer, 1)?;
        write(b, &mut buffer, 2)?;
        a.synchronize()?;
        assert_same(&b.download(&buffer)?, &[2; LEN], "the later write");
        Ok(())
    })
}

fn write_waits_for_every_reader(device: &Device) -> Result<()> {
    let streams = [device.stream()?, device.stream()?, device.stream()?];
    let writer = device.stream()?;
    for slow in &streams {
        let mut buffer = writer.upload(&[1u32; LEN])?;
        let mut copies = streams.each_ref().map(|stream| stream.alloc(LEN).unwrap());
        delay(slow)?;
        for (stream, copy) in streams.iter().zip(&mut copies) {
            stream.copy(copy, &buffer)?;
        }
        writer.fill(&mut buffer, 2)?;
        for copy in &copies {
            assert_same(&writer.download(copy)?, &[1; LEN], "a reader");
        }
    }
    Ok(())
}

fn slices_views_and_casts_carry_the_order_of_their_buffer(device: &Device) -> Result<()> {
    let (a, b) = (device.stream()?, device.stream()?);
    let mut buffer = a.zeros::<u32>(8)?;
    delay(&a)?;
    a.fill(buffer.slice_mut(2..6)?.slice_mut(1..)?, u32::MAX)?;
    let view = buffer.cast::<u16>()?.into_view();
    assert_eq!(b.download(&view.view(5..8)?)?, [0, u16::MAX, u16::MAX]);
    delay(&b)?;
    b.fill(view.view(..2)?.write(), 7)?;
    assert_eq!(a.download(view.into_buffer()?.slice(1..3)?)?, [7, 0]);
    Ok(())
}

fn large_transfers_wait_for_other_streams(device: &Device) -> Result<()> {
    let (a, b, data) = (device.stream()?, device.stream()?, words(MIB / 2 + 1, 1));
    let (mut buffer, mut seen) = (a.zeros(data.len())?, a.alloc(data.len())?);
    delay(&a)?;
    a.fill(&mut buffer, 7)?;
    assert_same(&b.download(&buffer)?, &vec![7; data.len()], "the download");
    delay(&a)?;
    a.copy(&mut seen, &buffer)?;
    b.upload_into(&mut buffer, &data)?;
    assert_same(&a.download(&buffer)?, &data, "the upload");
    assert_same(&a.download(&seen)?, &vec![7; data.len()], "the read before the upload");
    Ok(())
}

fn dropped_or_forgotten_buffer_is_not_reused_while_a_stream_reads_it(
    device: &Device,
) -> Result<()> {
    let (a, b) = (device.stream()?, device.stream()?);
    for let_go in [drop::<Buffer<u32>>, std::mem::forget] {
        let mut seen = b.alloc(LEN - 10)?;
        // Enough of them that an allocator has to prefer reuse to growth.
        let buffers = [(); 6].map(|()| a.upload(&[1; LEN]).unwrap());
        delay(&b)?;
        for (index, buffer) in buffers.into_iter().enumerate().rev() {
            b.copy(seen.slice_mut(index * 10..)?, buffer.slice(index * 10 + 10..)?)?;
            let_go(buffer);
        }
        let later = [(); 6].map(|()| a.upload(&[2u32; LEN]).unwrap());
        assert_same(&b.download(&seen)?, &[1; LEN - 10], "the read");
        drop(later);
    }
    Ok(())
}

fn write_to_a_dropped_buffer_does_not_spoil_its_next_owner(device: &Device) -> Result<()> {
    let (a, b) = (device.stream()?, device.stream()?);
    let buffers = [(); 6].map(|()| a.alloc::<u32>(LEN).unwrap());
    delay(&b)?;
    for mut buffer in buffers {
        b.fill(&mut buffer, 1)?;
    }
    let later = [LEN, LEN, LEN / 2, 2 * LEN, LEN, LEN].map(|len| a.zeros::<u32>(len).unwrap());
    b.synchronize()?;
    for buffer in &later {
        assert_same(&a.download(buffer)?, &vec![0; buffer.len()], "the next owner");
    }
    Ok(())
}

fn work_of_a_dropped_stream_still_runs_and_is_waited_for(device: &Device) -> Result<()> {
    let (reader, add) = (device.stream()?, Add::on(device)?);
    let mut buffer = reader.zeros(LEN)?;
    for round in 0..40 {
        let stream = device.stream()?;
        if round == 0 {
            delay(&stream)?;
        }
        add.in_place(&stream, &mut buffer, 1)?;
    }
    assert_same(&reader.download(&buffer)?, &[40; LEN], "the sum");
    Ok(())
}

fn buffer_that_settles_on_one_stream_can_still_cross_again(device: &Device) -> Result<()> {
    let (streams, add) = ([device.stream()?, device.stream()?], Add::on(device)?);
    let mut buffer = streams[0].zeros(4)?;
    for stream in [&streams[1], &streams[0], &streams[1]] {
        (0..69).try_for_each(|_| add.in_place(stream, &mut buffer, 1))?;
        delay(stream)?;
        add.in_place(stream, &mut buffer, 1)?;
    }
    assert_eq!(streams[0].download(&buffer)?, [210; 4]);
    Ok(())
}

fn pipeline_of_three_streams_needs_no_events(device: &Device) -> Result<()> {
    let (up, work, down) = (device.stream()?, device.stream()?, device.stream()?);
    let (add, mut results) = (Add::on(device)?, Vec::new());
    delay(&down)?;
    for batch in 0..12 {
        let (input, mut output) = (up.upload(&words(LEN, batch))?, work.alloc(LEN)?);
        add.run(&work, &mut output, &input, 5)?;
        results.push(down.download_pinned(&output)?);
    }
    for (batch, result) in (0..).zip(results) {
        assert_same(result.read()?, &Add::expected(&words(LEN, batch), 5), batch);
    }
    Ok(())
}

fn random_work_on_four_streams_equals_the_same_work_in_sequence(device: &Device) -> Result<()> {
    let add = Add::on(device)?;
    let mut streams = [(); 4].map(|()| device.stream().unwrap());
    let mut slots = [(); 5].map(|()| (streams[0].zeros::<u32>(LEN).unwrap(), vec![0; LEN]));
    let (mut random, mut downloads) = (Random(1), Vec::new());
    for step in 0..600 {
        let stream = &mut streams[random.below(4)];
        slots.swap(0, random.below(5));
        slots.swap(1, 1 + random.below(4));
        let [(to, to_model), (from, from_model), ..] = &mut slots;
        let (start, value) = (random.below(LEN), random.word());
        let part = start..start + random.below(LEN - start);
        match random.below(40) {
            0..6 => {
                stream.fill(to.slice_mut(part.clone())?, value)?;
                to_model[part].fill(value);
            }
            6..14 => {
                stream.copy(to.slice_mut(part.clone())?, from.slice(..part.len())?)?;
                to_model[part.clone()].copy_from_slice(&from_model[..part.len()]);
            }
            14..24 => {
                add.run(stream, &mut *to, &*from, value)?;
                *to_model = Add::expected(from_model, value);
            }
            24..30 => {
                *to_model = words(LEN, value.into());
                *to = stream.upload(to_model)?;
            }
            30..36 => downloads.push((step, stream.download_pinned(&*from)?, from_model.clone())),
            36 => assert_same(&stream.download(&*from)?, from_model, step),
            37 => *stream = device.stream()?,
            38 => stream.synchronize()?,
            _ => delay(stream)?,
        }
    }
    for (step, pinned, expected) in downloads {
        assert_same(pinned.read()?, &expected, format_args!("the download of step {step}"));
    }
    Ok(())
}
