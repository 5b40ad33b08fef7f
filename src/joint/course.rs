//! Whether a joint's coordinates move its child along a curve, on which a load makes a stiffness of its own.

/// What a joint, or a factor of one, does to the frame after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Course {
    shifts: bool,
    turns: bool,
    /// Whether some coordinate is neither a straight slide nor a steady turn about the frame's own origin.
    pub bends: bool,
}

impl Course {
    pub const STILL: Self = Self { shifts: false, turns: false, bends: false };
    pub const SHIFTS: Self = Self { shifts: true, ..Self::STILL };
    pub const TURNS: Self = Self { turns: true, ..Self::STILL };
    pub const BENDS: Self = Self { bends: true, ..Self::STILL };

    /// With the `next` factor toward the child.
    pub fn then(self, next: Self) -> Self {
        Self {
            shifts: self.shifts || next.shifts,
            turns: self.turns || next.turns,
            bends: self.bends || next.bends || (self.turns && next.shifts),
        }
    }

    pub fn inverted(self) -> Self {
        Self { bends: self.bends || (self.turns && self.shifts), ..self }
    }
}
