// The types of the data that src/html serializes into the page, and the types that several modules share.

/** src/html/index.rs */
interface ReportIndex {
  apis: ApiInfo[];
  formats: string[];
  factors: string[];
  ops: string[];
  opsWithFactors: string[];
  statusClasses: string[];
  passes: PassInfo[];
  layers: Layer[];
  states: State[];
  isComplete: boolean;
  details: string[];
}

interface ApiInfo {
  name: string;
  title: string;
  glob: string;
  factorNames: string[];
  validFactors: string[][];
  formats: string[];
}

interface PassInfo {
  label: string;
  device: string;
  profile: string;
  reference: string | null;
  rerunCommand: string;
  knownReasons: string[];
  findingModels: string[][];
}

/** src/html/layer.rs */
interface Layer {
  label: string;
  passIndex: number;
  beforePassIndex: number | null;
  cells: [key: number[], counts: ClassCounts][];
  attributions: Record<number, Attribution | undefined>;
  /** The cached result of `getCells`. */
  resolvedCells?: Cell[];
}

/** State counts in the order of `ReportIndex.statusClasses`. */
type ClassCounts = number[];

type Equation = { src: string; dest: string; op: string };

type Cell = Equation & { api: string; format: string; equation: string; counts: ClassCounts };

interface Attribution {
  format: string;
  equations: Equation[] | null;
}

/** src/html/listing.rs */
interface State extends Attribution {
  name: string;
  quotedFilter: string;
  api: string;
  rows: (StateRow | null)[];
  /** The index in `ReportIndex.states`. Set by data.js. */
  index: number;
  /** The chunk that holds the state's pictures. Set by data.js. */
  pictureSource?: { element: HTMLElement; entryIndex: number; isWhole: boolean; passIndices: number[] };
}

type Verdict = "exact" | "permitted" | "wrong" | "unjudged";

interface StateRow extends Record<Verdict, number> {
  status: string;
  statusClass: string;
  pixelCount: number;
  maxError: number;
  hash: string;
  detailIndex?: number;
  isEmulated?: true;
  isFlaky?: true;
  knownIndex?: number;
  findingIndex?: number;
}

/** src/html/state_pictures.rs */
interface StatePicturesJson {
  pictures: (PictureJson | null)[];
  changes: PixelChanges[];
  fitsOwnPage: boolean;
}

interface PixelChanges {
  passIndices: number[];
  mainTarget: number;
  tracedPixels: number[][] | null;
  maps: PixelMap[] | null;
}

/** src/html/pixel_map.rs */
interface PixelMap {
  cellSize: number;
  cells: Plane;
  differingCount: number;
  wrongCount: number;
}

/** src/html/picture.rs */
interface PictureJson {
  width: number;
  height: number;
  sampleCount: number;
  tracedPixels: number[] | null;
  isResolved: boolean;
  hasCoordinates: boolean;
  isPacked: boolean;
  firstWrongDraw: number | null;
  worstTarget: number | null;
  targets: Target[];
}

/** The byte offset of an array with one element per traced pixel. */
type Plane = number;

interface Target {
  format: string;
  valueType: "float" | "uint" | "sint";
  displayScales: number[];
  draws: Draw[];
  finalResult: TargetResult;
  firstWrongResult: TargetResult | null;
}

interface TargetResult {
  channels: Channel[];
  map: PixelMap | null;
}

interface Draw {
  settings: string;
  changedSettings: string[];
  isClear: boolean;
  uncovered: ReasonPlane;
  steps: Step[];
}

interface Step {
  symbol: string;
  description: string;
  kind: "values" | "clamped" | "codes";
  planes: (Plane | null)[];
}

interface ReasonPlane {
  numbers: Plane;
  texts: string[];
}

interface CodePlanes {
  code: Plane;
  value: Plane;
}

interface Channel {
  index: number;
  name: string;
  digitCount: number;
  unit: string;
  expected: CodePlanes;
  ranges: CodePlanes[][];
  rangeCount: Plane;
  allowsNan: Plane;
  unjudged: ReasonPlane;
  actual: (CodePlanes & { verdict: Plane; distanceFromExpected: Plane; distanceFromPermitted: Plane }) | null;
}

/** The parameters in the URL fragment. */
type Route = Record<string, string | undefined>;

/** Handlers by `KeyboardEvent.key`. */
type Shortcuts = Record<string, () => void>;

interface View {
  content: Content;
  shortcuts?: Shortcuts;
  /** Called once `content` is in the document. */
  onAttached?: () => void;
}

/** The children of an element. False, null and undefined are skipped. */
type Content = Node | string | false | null | undefined | Content[];

/** The element type for a tag name with optional `.class` suffixes. */
type ElementOf<Tag> = Tag extends `${infer Name}.${string}`
  ? ElementOf<Name>
  : HTMLElementTagNameMap[Tag & keyof HTMLElementTagNameMap];
