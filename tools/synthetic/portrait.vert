#version 330
// Projects a head for a camera that is aimed at the middle of its face.

uniform mat3 rotation;  // from the head's axes to camera space
uniform vec3 middle;
uniform float distance, view;  // metres to that middle, and across the picture there

in vec3 position, normal, rest;
in vec2 uv;
in float material;
out vec3 posed, facing, base;
out vec2 place;
flat out int kind;

void main() {
    vec3 seen = rotation * (position - middle);
    float depth = 1 + seen.z / distance;
    gl_Position = vec4(2 * seen.xy / view, 3 * seen.z * depth, depth);
    posed = position;
    facing = rotation * normal;
    base = rest;
    place = uv;
    kind = int(material);
}
