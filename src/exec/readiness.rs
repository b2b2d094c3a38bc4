//! Which steps may start, as those before them end.

pub(super) struct Readiness {
    followers: Vec<Vec<usize>>,
    /// For each step, how many it still waits for.
    awaited: Vec<usize>,
}

impl Readiness {
    /// Takes the steps that each one waits for.
    pub fn new<P: IntoIterator<Item = usize>>(parents: impl ExactSizeIterator<Item = P>) -> Self {
        let (mut followers, mut awaited) = (vec![Vec::new(); parents.len()], vec![0; parents.len()]);
        for (step, parents) in parents.enumerate() {
            for parent in parents {
                followers[parent].push(step);
                awaited[step] += 1;
            }
        }
        Self { followers, awaited }
    }

    pub fn first_steps<C: FromIterator<usize>>(&self) -> C {
        (0..self.awaited.len()).filter(|&step| self.awaited[step] == 0).collect()
    }

    /// Adds to `ready` those that waited last for this one.
    pub fn release(&mut self, step: usize, ready: &mut impl Extend<usize>) {
        for &follower in &self.followers[step] {
            self.awaited[follower] -= 1;
            ready.extend((self.awaited[follower] == 0).then_some(follower));
        }
    }
}
