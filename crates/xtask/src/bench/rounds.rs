//! What the rounds of one measurement say together.

/// One figure for each round.
pub struct Rounds(pub Vec<f64>);

impl Rounds {
    pub fn with(&self, other: &Self, combine: fn(f64, f64) -> f64) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(a, b)| combine(*a, *b)).collect())
    }

    fn sorted(&self) -> Vec<f64> {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted
    }

    pub fn median(&self) -> f64 {
        let sorted = self.sorted();
        f64::midpoint(sorted[(sorted.len() - 1) / 2], sorted[sorted.len() / 2])
    }

    pub fn least(&self) -> f64 {
        self.0.iter().copied().fold(f64::INFINITY, f64::min)
    }

    pub fn most(&self) -> f64 {
        self.0.iter().copied().fold(f64::NEG_INFINITY, f64::max)
    }

    /// The range in which the true median lies with a confidence of 95 %, whatever the distribution.
    /// With few rounds, that is the range of them all.
    fn bounds(&self) -> (f64, f64) {
        let sorted = self.sorted();
        let count = sorted.len() as f64;
        let outside = ((count - 1.96 * count.sqrt() - 1.0) / 2.0).max(0.0) as usize;
        (sorted[outside], sorted[sorted.len() - 1 - outside])
    }

    /// Half the width of that range.
    pub fn noise(&self) -> f64 {
        let (least, most) = self.bounds();
        (most - least) / 2.0
    }

    pub fn with_confidence(&self) -> String {
        let (least, most) = self.bounds();
        format!("{:.2} ({least:.2}–{most:.2})", self.median())
    }

    pub fn ranged(&self) -> String {
        format!("{:.2} ({:.2}–{:.2})", self.median(), self.least(), self.most())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_of_100_rounds_lies_between_the_40th_and_the_61st() {
        let rounds = Rounds((1..=100).rev().map(f64::from).collect());
        assert_eq!(rounds.with_confidence(), "50.50 (40.00–61.00)");
        assert_eq!(rounds.noise(), 10.5);
    }
}
