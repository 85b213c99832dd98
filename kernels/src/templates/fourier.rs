//! Kernels that take Fourier transforms of their rows, with the elementwise work before, between and
//! after.
//!
//! It is Stockham's autosort algorithm. A work-item keeps some points of a row in registers, a
//! cooperative group's size apart. Each stage takes butterflies of one radix, and exchanges their
//! results through local memory.

use super::Term;
use super::context::KernelContext;
use super::point::Point;
use super::rows::locate_chunk;
use super::schedule::FourierSchedule;
use crate::ir::{Buffer, Ty, Val};
use crate::ops::Elem;
use crate::ops::fourier::{butterfly, root_of_unity};

/// One work-item's part in the transforms of a row.
struct Transform<'b> {
    schedule: FourierSchedule,
    /// The row's place in the work-group, and the work-item's in the row.
    row: Val<'b>,
    lane: Val<'b>,
    /// The real and the imaginary parts of the work-group's rows.
    parts: [Buffer<'b>; 2],
}

pub(super) fn fourier(cx: &KernelContext<'_>, schedule: FourierSchedule) {
    let (b, body, FourierSchedule { len, rows, .. }) = (cx.b, &cx.spec.body, schedule);
    let (id, lanes) = (cx.local_id().convert(Ty::I32), schedule.lanes());
    let (row, lane) =
        if schedule.is_strided { (id % rows, id / rows) } else { (id / lanes, id % lanes) };
    // A row past the last must still reach the barriers, so it repeats the last and stores nothing.
    let (index, count) =
        (cx.group_id() * rows + row.convert(cx.index), cx.vectors_in(&(0..body.outer)));
    let (start, _) = locate_chunk(cx, index.min(count - 1));
    let at = |point: usize| lane + point * lanes;
    let mut points: Vec<Point<'_, '_>> = (0..schedule.points)
        .map(|point| {
            start.clone().at(body.outer, schedule.clamped(at(point), point).convert(cx.index))
        })
        .collect();

    let mut parts = None;
    for (term, (kind, dtype)) in body.terms.iter().enumerate() {
        let &Term::Fourier { ref operand, is_inverse } = kind else { continue };
        let local = || b.local(dtype.storage(), FourierSchedule::padded(rows * len));
        let transform = Transform {
            schedule,
            row,
            lane,
            parts: *parts.get_or_insert_with(|| [local(), local()]),
        };
        let conj = |z| if is_inverse { Elem::conj(z) } else { z };
        points.iter_mut().for_each(|point| point.hoist_loads(operand));
        let values = points.iter_mut().map(|point| conj(point.value(operand[0], 0))).collect();
        for (point, value) in points.iter_mut().zip(transform.run(values)) {
            point.bind(term, 0, conj(value));
        }
    }
    for (number, point) in points.iter_mut().enumerate() {
        let is_inside = index.lt(count) & schedule.is_below(at(number), number, len);
        point.store(&body.stores, Some(is_inside));
    }
}

impl FourierSchedule {
    /// Whether a work-item's position with this number, among those of a row or a stage, is one.
    fn is_below<'b>(self, position: Val<'b>, number: usize, end: usize) -> Val<'b> {
        match (number + 1) * self.lanes() <= end {
            true => position.builder().literal(Ty::Bool, true),
            false => position.lt(end),
        }
    }

    fn clamped<'b>(self, position: Val<'b>, number: usize) -> Val<'b> {
        self.is_below(position, number, self.len).select(position, self.len - 1)
    }
}

impl<'b> Transform<'b> {
    /// The place in local memory of a position in the row. The padding avoids bank conflicts.
    fn place(&self, position: Val<'b>) -> Val<'b> {
        let FourierSchedule { len, rows, is_strided, .. } = self.schedule;
        let place = if is_strided { position * rows + self.row } else { self.row * len + position };
        place + (place >> 5)
    }

    fn read(&self, position: Val<'b>, like: Elem<'b>) -> Elem<'b> {
        Elem::from_stored(like.dtype, &self.parts.map(|part| part.load(self.place(position))))
    }

    /// Makes the values, each at its position if that is one, what all work-items read next.
    fn exchange(&self, values: impl Iterator<Item = (Val<'b>, Val<'b>, Elem<'b>)>) {
        let b = self.row.builder();
        b.barrier();
        for (is_inside, position, value) in values {
            let place = self.place(position);
            b.when(is_inside, || {
                self.parts.iter().zip(value.stored()).for_each(|(part, it)| part.store(place, it))
            });
        }
        b.barrier();
    }

    /// From the work-item's points of a row to those of its transform.
    fn run(&self, mut own: Vec<Elem<'b>>) -> Vec<Elem<'b>> {
        let (schedule, like) = (self.schedule, own[0]);
        let (len, lanes) = (schedule.len, schedule.lanes());
        let at = |number: usize| self.lane + number * lanes;
        // The length of the transforms that the stages so far have made.
        let mut done = 1;
        for radix in schedule.radices() {
            let (span, count) = (len / radix, (len / radix).div_ceil(lanes));
            // A first stage then reads just the work-item's own points, and a last one writes them.
            let is_own = count * radix == schedule.points && count * lanes == span;
            if done == 1 && !is_own {
                let values = own.iter().enumerate();
                self.exchange(
                    values.map(|(n, &value)| (schedule.is_below(at(n), n, len), at(n), value)),
                );
            }
            let mut results = Vec::new();
            for n in 0..count {
                let is_inside = schedule.is_below(at(n), n, span);
                let j = is_inside.select(at(n), 0);
                let input = |m: usize| match done == 1 && is_own {
                    true => own[n + m * count],
                    false => self.read(j + m * span, like),
                };
                let mut inputs: Vec<_> = (0..radix).map(input).collect();
                let k = if done == 1 { j.like(0) } else { j % done };
                if done > 1 {
                    twiddle(&mut inputs, k, done * radix);
                }
                let outputs = butterfly(&inputs).into_iter().enumerate();
                results.extend(
                    outputs.map(|(m, value)| (is_inside, (j - k) * radix + k + m * done, value)),
                );
            }
            done *= radix;
            if done == len && is_own {
                results
                    .iter()
                    .enumerate()
                    .for_each(|(i, it)| own[i / radix + i % radix * count] = it.2);
                return own;
            }
            self.exchange(results.into_iter());
        }
        (0..schedule.points).map(|n| self.read(schedule.clamped(at(n), n), like)).collect()
    }
}

/// Multiplies element `m` by `exp(-2πi m k / n)`. Each factor is a product of few exact roots.
fn twiddle<'b>(elements: &mut [Elem<'b>], k: Val<'b>, n: usize) {
    let (dtype, zero) = (elements[0].dtype, elements[0].map(|part| part.like(0)));
    let times = |a: Elem<'b>, b: Elem<'b>| a.mul_add(b, zero);
    let mut powers = vec![zero];
    for (m, element) in elements.iter_mut().enumerate().skip(1) {
        powers.push(match m {
            1 | 4 => root_of_unity(k * m, k.like(n), dtype),
            2 | 3 => times(powers[m - 1], powers[1]),
            _ if m % 4 == 0 => times(powers[m - 4], powers[4]),
            _ => times(powers[m - m % 4], powers[m % 4]),
        });
        *element = times(*element, powers[m]);
    }
}
