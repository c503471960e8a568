"""A skeleton as data, and its forward kinematics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from . import rotations as rot
from .arrays import FloatArray, IntArray, length, unit

# The range of a joint's rotation vector about X, Y and Z, in degrees. None locks that axis.
JointRange = Sequence[tuple[float, float] | None]
ROOT_DOFS = 6  # three of position and three of rotation


@dataclass(frozen=True, eq=False)
class Skeleton:
    """A tree of bones under a floating root, and the sites that ride on them.

    A site is a point fixed to a bone. The bones' own heads are the first sites, parents first.
    At rest every bone's rotation is the identity.
    """

    sites: tuple[str, ...]
    parents: IntArray  # (sites,), the bone that carries each; -1 for the root
    offsets: FloatArray  # (sites, 3), from that bone's head at rest, metres
    bone_count: int
    # One entry for each degree of freedom below the root: a component of a rotation vector.
    dof_bones: IntArray
    dof_axes: IntArray
    limits: FloatArray  # (2, dofs), the lowest and highest angles, radians

    @classmethod
    def of(
        cls,
        sites: Mapping[str, tuple[str, Sequence[float]]],
        joints: Mapping[str, JointRange],
    ) -> "Skeleton":
        """Builds one from each site's parent and offset, and each joint's range."""
        names = tuple(sites)
        dofs = [
            (bone, axis, np.radians(limits))
            for bone, name in enumerate(names)
            for axis, limits in enumerate(joints.get(name, ()))
            if limits
        ]
        bones, axes, limits = map(np.array, zip(*dofs))
        parents = np.array([names.index(parent) if parent else -1 for parent, _ in sites.values()])
        offsets = np.array([offset for _, offset in sites.values()], float)
        return cls(names, parents, offsets, 1 + len(joints), bones, axes, limits.T)

    @cached_property
    def lineage(self) -> FloatArray:
        """(sites, sites): 1 where the second is the first or one of its ancestors."""
        is_parent = self.parents[:, None] == np.arange(len(self.sites))
        return np.linalg.inv(np.eye(len(self.sites)) - is_parent).round()

    @cached_property
    def step_bones(self) -> IntArray:
        """The bone that each number of a step moves: the root, and then each angle's own."""
        return np.append(np.zeros(ROOT_DOFS, int), self.dof_bones)

    @property
    def step_size(self) -> int:
        return len(self.step_bones)

    def positions(self, rotations: FloatArray, offsets: FloatArray) -> FloatArray:
        """The sites (..., sites, 3) relative to the root, given the bones' world rotations."""
        carriers = rotations[..., np.maximum(self.parents, 0), :, :]
        return self.lineage @ rot.rotate(carriers, offsets)

    def to_local(self, rotations: FloatArray) -> FloatArray:
        """Converts world rotations (..., bones, 3, 3) to rotations in each bone's parent."""
        local, parents = rotations.copy(), rotations[..., self.parents[1 : self.bone_count], :, :]
        local[..., 1:, :, :] = rot.inverse(parents) @ rotations[..., 1:, :, :]
        return local

    def to_world(self, local: FloatArray) -> FloatArray:
        """The inverse of `to_local`."""
        world = local.copy()
        for bone in range(1, self.bone_count):
            world[..., bone, :, :] = world[..., self.parents[bone], :, :] @ local[..., bone, :, :]
        return world


@dataclass(frozen=True)
class State:
    """A skeleton's pose on each frame, which is what the solver changes.

    A step of it has `ROOT_DOFS` numbers a frame, the root's shift and its turn about the world's
    axes, and then one for each joint angle.
    """

    skeleton: Skeleton
    offsets: FloatArray  # (sites, 3), the skeleton's with this performer's proportions
    root: FloatArray  # (frames, 3)
    root_rotation: FloatArray  # (frames, 3, 3)
    angles: FloatArray  # (frames, dofs)

    @classmethod
    def of(
        cls, skeleton: Skeleton, offsets: FloatArray, root: FloatArray, local: FloatArray
    ) -> "State":
        """The nearest state to local rotations (frames, bones, 3, 3). Locked axes are dropped."""
        angles = rot.to_vector(local)[:, skeleton.dof_bones, skeleton.dof_axes]
        return cls(skeleton, offsets, root, local[:, 0], angles)

    def __len__(self) -> int:
        return len(self.root)

    def __getitem__(self, frames: slice | IntArray) -> "State":
        parts = (self.root, self.root_rotation, self.angles)
        return State(self.skeleton, self.offsets, *(part[frames] for part in parts))

    def assign(self, frames: slice | IntArray, part: "State") -> None:
        """Writes `part` into these frames. Kinematics that were already computed go stale."""
        self.root[frames], self.angles[frames] = part.root, part.angles
        self.root_rotation[frames] = part.root_rotation

    def within_limits(self) -> "State":
        return replace(self, angles=self.angles.clip(*self.skeleton.limits))

    def unwrapped(self, near: "State") -> "State":
        """The same poses, with each rotation vector on the side of half a turn that `near` is."""
        own = self.vectors
        other = own - 2 * np.pi * unit(own)
        nearer = length(other - near.vectors) < length(own - near.vectors)
        vectors = np.where(nearer[..., None], other, own)
        return replace(self, angles=vectors[:, self.skeleton.dof_bones, self.skeleton.dof_axes])

    def stepped(self, step: FloatArray) -> "State":
        shift, turn, bend = np.split(step, [3, ROOT_DOFS], axis=1)
        turned = rot.from_vector(turn) @ self.root_rotation
        return replace(
            self, root=self.root + shift, root_rotation=turned, angles=self.angles + bend
        )

    @cached_property
    def vectors(self) -> FloatArray:
        """(frames, bones, 3): each joint's rotation vector, and zero for the root."""
        vectors = np.zeros((len(self), self.skeleton.bone_count, 3))
        vectors[:, self.skeleton.dof_bones, self.skeleton.dof_axes] = self.angles
        return vectors

    @cached_property
    def local(self) -> FloatArray:
        """(frames, bones, 3, 3): each bone's rotation in its parent."""
        local = rot.from_vector(self.vectors)
        local[:, 0] = self.root_rotation
        return local

    @cached_property
    def rotations(self) -> FloatArray:
        """(frames, bones, 3, 3): each bone's rotation in the world."""
        return self.skeleton.to_world(self.local)

    @cached_property
    def positions(self) -> FloatArray:
        """(frames, sites, 3): each site in the world."""
        return self.root[:, None] + self.skeleton.positions(self.rotations, self.offsets)

    def twists(self, unknowns: IntArray) -> FloatArray:
        """The spatial velocity (frames, unknowns, 6) that these numbers of a step give their bones.

        It is the linear velocity at the root, then the angular velocity, in the world's axes.
        """
        dofs = unknowns[unknowns >= ROOT_DOFS] - ROOT_DOFS
        bones, places = np.unique(self.skeleton.dof_bones[dofs], return_inverse=True)
        parents = self.rotations[:, self.skeleton.parents[bones]]
        axes = rot.inverse(parents @ rot.left_jacobian(self.vectors[:, bones]))
        angular = axes[:, places, self.skeleton.dof_axes[dofs]]
        linear = np.cross(self.positions[:, bones[places]] - self.root[:, None], angular)
        of_root = np.tile(np.eye(ROOT_DOFS)[unknowns[unknowns < ROOT_DOFS]], (len(self), 1, 1))
        return np.concatenate([of_root, np.concatenate([linear, angular], -1)], 1)
