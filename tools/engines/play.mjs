// Plays clips on characters in three.js, and checks GLB files with Khronos's validator.
// usage: node play.mjs REQUEST.json ANSWER.json; players.py describes both.
import { readFileSync, writeFileSync } from "node:fs";
import { extname } from "node:path";
import validator from "gltf-validator";
import { AnimationMixer, Group, LoopOnce, PropertyBinding, Texture, TextureLoader, Vector3 } from "three";
import { BVHLoader } from "three/addons/loaders/BVHLoader.js";
import { FBXLoader } from "three/addons/loaders/FBXLoader.js";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

const SKIN_POINTS = 300; // of each mesh

// Node has no browser to decode pictures in, and none are needed.
globalThis.window = globalThis.self = globalThis;
TextureLoader.prototype.load = () => new Texture();
const withoutTextures = () => ({ name: "none", loadTexture: async () => new Texture() });
console.warn = () => {};

async function load(path) {
  const bytes = new Uint8Array(readFileSync(path));
  if (extname(path) === ".fbx") {
    const scene = new FBXLoader().parse(bytes.buffer, "");
    return { scene, clip: scene.animations[0], metres: scene.userData.unitScaleFactor / 100 };
  }
  if (extname(path) === ".bvh") {
    const { skeleton, clip } = new BVHLoader().parse(new TextDecoder().decode(bytes));
    return { scene: skeleton.bones[0], clip, metres: 1 };
  }
  const file = await new GLTFLoader().register(withoutTextures).parseAsync(bytes.buffer, "");
  return { scene: file.scene, clip: file.animations[0], metres: 1 };
}

function skinPoints(scene) {
  const points = [];
  scene.traverse((mesh) => {
    const count = mesh.isMesh ? mesh.geometry.attributes.position.count : 0;
    for (let i = 0; i < count; i += Math.ceil(count / SKIN_POINTS)) {
      points.push(mesh.localToWorld(mesh.getVertexPosition(i, new Vector3())).toArray());
    }
  });
  return points;
}

async function play({ character, clip: clipPath, bones, times }) {
  const { scene, metres } = await load(character);
  const { clip } = await load(clipPath);
  const world = new Group().add(scene);
  world.scale.setScalar(metres);
  const find = (name) => PropertyBinding.findNode(scene, name);
  const nodes = bones.map((name) => find(name) ?? find(PropertyBinding.sanitizeNodeName(name)));
  const mixer = new AnimationMixer(scene);
  const action = mixer.clipAction(clip).setLoop(LoopOnce);
  action.clampWhenFinished = true;
  const joints = times.map((time) => {
    action.reset().play();
    mixer.setTime(time);
    world.updateMatrixWorld(true);
    return nodes.map((node) => node?.getWorldPosition(new Vector3()).toArray() ?? [null, null, null]);
  });
  return {
    joints,
    skin: skinPoints(scene),
    start: Math.min(...clip.tracks.map((track) => track.times[0])),
    length: clip.duration,
    missed: clip.tracks
      .map((track) => track.name)
      .filter((name) => !find(PropertyBinding.parseTrackName(name).nodeName)),
  };
}

async function validate(path) {
  const { issues } = await validator.validateBytes(new Uint8Array(readFileSync(path)), { maxIssues: 0 });
  return issues.messages.filter((each) => each.severity === 0).map((each) => `${each.code} ${each.pointer}`);
}

const answers = [];
for (const item of JSON.parse(readFileSync(process.argv[2], "utf-8"))) {
  answers.push(await (typeof item === "string" ? validate(item) : play(item)));
}
writeFileSync(process.argv[3], JSON.stringify(answers));
