#version 330
// Paints a head. Hair, brows and beards are placed on the base mesh, so they move with the skin.

uniform sampler2D masks;  // lips, the inside of the mouth, eyelids
uniform vec3 skin, hair, lips, iris, key, eye, gaze;
uniform vec4 brow;  // height, arch, thickness, density
uniform vec4 look;  // hairline, beard, shadow on the lids, the cosine of the iris's edge
uniform vec2 light;  // ambient, gloss

in vec3 posed, facing, base;
in vec2 place;
flat in int kind;
out vec4 pixel;

float grain(vec2 at) {
    return fract(sin(dot(floor(at), vec2(12.9898, 78.233))) * 43758.5453);
}

vec3 skin_colour() {
    vec3 mask = texture(masks, place).rgb;
    float x = abs(base.x), speck = grain(base.xz * 900);
    vec3 colour = skin * (0.96 + 0.08 * speck) * (1 - look.z * mask.b);
    float along = (x - 0.034) / 0.024;
    float off = abs(base.z - brow.x - brow.y * (1 - along * along)) / (brow.z * (1 - 0.3 * along));
    float brows = (1 - smoothstep(0.6, 1.4, off)) * (1 - smoothstep(0.85, 1.1, abs(along)));
    float beard = smoothstep(0.0, 0.01, -0.052 - base.z + 6 * x * x) * step(-0.13, base.z);
    float scalp = smoothstep(0.0, 0.004, base.z - look.x + 1.2 * max(base.y - 0.025, 0));
    float hairy = max(max(brows * brow.w, beard * look.y) * (0.8 + 0.3 * speck), scalp);
    colour = mix(mix(colour, hair, min(hairy, 1)), lips, mask.r);
    return mix(colour, vec3(0.12, 0.03, 0.03), mask.g);
}

vec3 eye_colour() {
    vec3 outward = normalize(posed - eye * vec3(sign(posed.x), 1, 1));
    float near = dot(outward, gaze);
    vec3 white = vec3(0.85, 0.8, 0.77) * (0.55 + 0.45 * skin.r) * (1 - 0.5 * max(outward.z, 0));
    vec3 colour = mix(white, iris, smoothstep(look.w - 0.012, look.w + 0.012, near));
    return colour * (1 - smoothstep(0.975, 0.988, near));
}

void main() {
    vec3 colour = vec3(0.3, 0.09, 0.09);  // the tongue
    float lit = 1 - smoothstep(-0.02, 0.02, base.y);  // the back of the mouth is in shadow
    if (kind == 0) colour = skin_colour();
    if (kind == 1) colour = eye_colour();
    if (kind == 2) colour = vec3(0.8, 0.75, 0.66) * (0.15 + 0.85 * lit);
    if (kind == 4) {
        if (grain(base.xy * vec2(2500, 1)) > 0.45) discard;
        colour = 0.4 * hair;
    }
    vec3 n = normalize(facing);
    float shade = light.x * (0.75 + 0.25 * abs(n.z) - 0.2 * n.y) + max(dot(n, key), 0) + 0.15 * abs(n.z);
    float gloss = pow(max(dot(n, normalize(normalize(key) - vec3(0, 0, 1))), 0), kind == 1 ? 200 : 20);
    pixel = vec4(colour * shade + gloss * (kind == 1 ? 0.6 : light.y * lit * colour.r), 1);
}
